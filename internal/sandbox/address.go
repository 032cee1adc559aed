package sandbox

import (
	"net/netip"
	"slices"
	"strings"
)

// newAddress counts up from 10.0.128.1, which leaves the lower ones for scenarios to choose from.
func (c *Cloud) newAddress() string {
	c.addresses++
	n := 128<<8 + c.addresses
	return netip.AddrFrom4([4]byte{10, byte(n >> 16 & 0xff), byte(n >> 8 & 0xff), byte(n & 0xff)}).String()
}

// DNSName is the instance's private DNS name.
func (i Instance) DNSName() string {
	return "ip-" + strings.ReplaceAll(i.Address, ".", "-") + ".ec2.internal"
}

// holderOf returns the newest instance that has an address, or none.
func (c *Cloud) holderOf(address string) Instance {
	for _, i := range slices.Backward(c.instances.list(c.now, every)) {
		if i.Address == address || slices.Contains(i.Secondary, address) || slices.Contains(i.Interfaces, address) {
			return i
		}
	}
	return Instance{}
}

type addressesXML struct {
	PrivateAddress string         `xml:"privateIpAddress,omitempty"`
	DNSName        string         `xml:"privateDnsName"`
	Interfaces     []interfaceXML `xml:"networkInterfaceSet>item"`
}

type interfaceXML struct {
	Device    int          `xml:"attachment>deviceIndex"`
	Address   string       `xml:"privateIpAddress"`
	Addresses []addressXML `xml:"privateIpAddressesSet>item"`
}

type addressXML struct {
	Address string `xml:"privateIpAddress"`
	Primary bool   `xml:"primary"`
}

// addressesXML is empty for a terminated instance, which has given its addresses back.
func (i Instance) addressesXML() addressesXML {
	if i.State == "terminated" {
		return addressesXML{}
	}
	var interfaces []interfaceXML
	for device, address := range slices.Concat([]string{i.Address}, i.Interfaces) {
		interfaces = append(interfaces, interfaceXML{device, address, []addressXML{{address, true}}})
	}
	for _, address := range i.Secondary {
		interfaces[0].Addresses = append(interfaces[0].Addresses, addressXML{address, false})
	}
	return addressesXML{i.Address, i.DNSName(), interfaces}
}
