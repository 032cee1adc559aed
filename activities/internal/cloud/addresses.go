package cloud

import (
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

func addAddresses(instance *observed.Instance, described types.Instance) {
	instance.Address, instance.Hostname = aws.ToString(described.PrivateIpAddress), aws.ToString(described.PrivateDnsName)
	// What does not parse is no address that a target could have.
	addAddress := func(text *string) {
		if address, err := netip.ParseAddr(aws.ToString(text)); err == nil {
			instance.Prefixes = append(instance.Prefixes, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	addPrefix := func(text *string) {
		if prefix, err := netip.ParsePrefix(aws.ToString(text)); err == nil {
			instance.Prefixes = append(instance.Prefixes, prefix)
		}
	}
	for _, device := range described.NetworkInterfaces {
		first := device.Attachment != nil && number(device.Attachment.DeviceIndex) == 0
		for _, address := range device.PrivateIpAddresses {
			addAddress(address.PrivateIpAddress)
		}
		for _, address := range device.Ipv6Addresses {
			addAddress(address.Ipv6Address)
			if first {
				instance.IPv6 = append(instance.IPv6, aws.ToString(address.Ipv6Address))
			}
		}
		for _, prefix := range device.Ipv4Prefixes {
			addPrefix(prefix.Ipv4Prefix)
		}
		for _, prefix := range device.Ipv6Prefixes {
			addPrefix(prefix.Ipv6Prefix)
		}
	}
}
