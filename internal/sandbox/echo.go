package sandbox

import (
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// echo is some parameters of a request, in the shape in which a description gives them back.
// It is never changed once it is made.
type echo []echoed

type echoed struct {
	XMLName xml.Name
	Text    string `xml:",chardata"`
	Parts   echo   `xml:",any"`
}

// parameters holds texts by their flattened paths, such as Overrides.1.SubnetId.
type parameters map[string]string

// echo returns the named parameters with all that is inside them, and the defaults for those that are missing.
func (f form) echo(defaults parameters, names ...string) echo {
	picked := parameters{}
	maps.Copy(picked, defaults)
	for key := range f.values {
		path, inside := strings.CutPrefix(key, f.prefix)
		name, _, _ := strings.Cut(path, ".")
		if _, hasDefault := defaults[path]; inside && (hasDefault || slices.Contains(names, name)) {
			picked[path] = f.values.Get(key)
		}
	}
	return picked.unflatten("")
}

// unflatten returns the elements inside an owner, which for the items of a list is still that list.
func (p parameters) unflatten(owner string) (elements echo) {
	inside := map[string]parameters{}
	for path, text := range p {
		name, rest, _ := strings.Cut(path, ".")
		if inside[name] == nil {
			inside[name] = parameters{}
		}
		inside[name][rest] = text
	}
	delete(inside, "")
	// Shorter names come first, which keeps a list's tenth item after its ninth.
	for _, name := range slices.SortedFunc(maps.Keys(inside), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
		element, next := replyName(owner, name)
		elements = append(elements, echoed{xml.Name{Local: element}, inside[name][""], inside[name].unflatten(next)})
	}
	return elements
}

// setsInReplies are the lists that only a reply calls sets.
var setsInReplies = []string{
	"AcceleratorManufacturer", "AcceleratorName", "AcceleratorType", "AllowedInstanceType", "CpuManufacturer", "ExcludedInstanceType",
	"InstanceGeneration", "Ipv6Addresses", "LocalStorageType", "PrivateIpAddresses", "Reference",
}

// replyName returns what a reply calls a request's parameter, and the owner of what is inside it.
func replyName(owner, name string) (element, next string) {
	_, err := strconv.Atoi(name)
	switch isItem := err == nil; {
	case isItem && owner == "SecurityGroupId":
		return owner, owner
	case isItem:
		return "item", owner
	case name == "SecurityGroupId":
		return name, name
	case slices.Contains(setsInReplies, name), owner == "Overrides" && name == "BlockDeviceMapping":
		element = "Set"
	}
	return strings.ToLower(name[:1]) + name[1:] + element, name
}

// echoTemplateConfigs has one name for the list, which creating and modifying a fleet call by two.
func echoTemplateConfigs(configs []form) echo {
	if len(configs) == 0 {
		return nil
	}
	list := echoed{XMLName: xml.Name{Local: "launchTemplateConfigs"}}
	for _, config := range configs {
		list.Parts = append(list.Parts, echoed{XMLName: xml.Name{Local: "item"}, Parts: config.echo(nil, "LaunchTemplateSpecification", "Overrides")})
	}
	return echo{list}
}
