package sandbox

// Placement says where the tasks of a service run, or the task of a request.
type Placement struct {
	// LaunchType is a request's. A service's follows from its other fields.
	LaunchType, PlatformVersion string
	CapacityProviders           []string
	// Subnets is empty unless the network mode is awsvpc. A service on Fargate has the private subnet by default.
	Subnets, SecurityGroups []string
	PublicIP                bool
}

type placementJSON struct {
	PlatformVersion string         `json:"platformVersion,omitempty"`
	Providers       []providerJSON `json:"capacityProviderStrategy,omitempty"`
	Network         networkJSON    `json:"networkConfiguration,omitzero"`
}

type providerJSON struct {
	Name   string `json:"capacityProvider"`
	Weight int    `json:"weight"`
}

type networkJSON struct {
	VPC struct {
		Subnets        []string `json:"subnets"`
		SecurityGroups []string `json:"securityGroups"`
		AssignPublicIP string   `json:"assignPublicIp"`
	} `json:"awsvpcConfiguration"`
}

func (s Service) placementJSON() (item placementJSON) {
	p := s.Placement
	item.PlatformVersion = p.PlatformVersion
	for _, name := range p.CapacityProviders {
		item.Providers = append(item.Providers, providerJSON{name, 1})
	}
	if s.Fargate && len(p.Subnets) == 0 {
		p.Subnets = []string{PrivateSubnet}
	}
	if len(p.Subnets) == 0 {
		return item
	}
	vpc := &item.Network.VPC
	vpc.Subnets, vpc.SecurityGroups, vpc.AssignPublicIP = p.Subnets, p.SecurityGroups, "DISABLED"
	if p.PublicIP {
		vpc.AssignPublicIP = "ENABLED"
	}
	return item
}

func (in placementJSON) placement(launchType string) Placement {
	vpc := in.Network.VPC
	p := Placement{
		LaunchType: launchType, PlatformVersion: in.PlatformVersion,
		Subnets: vpc.Subnets, SecurityGroups: vpc.SecurityGroups, PublicIP: vpc.AssignPublicIP == "ENABLED",
	}
	for _, provider := range in.Providers {
		p.CapacityProviders = append(p.CapacityProviders, provider.Name)
	}
	return p
}

func (p Placement) onFargate() bool {
	for _, provider := range p.CapacityProviders {
		if provider == "FARGATE" || provider == "FARGATE_SPOT" {
			return true
		}
	}
	return p.LaunchType == "FARGATE"
}
