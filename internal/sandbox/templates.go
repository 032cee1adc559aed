package sandbox

import (
	"cmp"
	"slices"
	"strconv"
)

// template is a launch template. Its default version is the first.
type template struct {
	ID       string `xml:"launchTemplateId"`
	Name     string `xml:"launchTemplateName"`
	tags     Tags
	versions []TemplateData
}

// TemplateData is the part of a launch template's version that the sandbox keeps.
type TemplateData struct {
	Image        string `xml:"imageId,omitempty"`
	InstanceType string `xml:"instanceType,omitempty"`
	UserData     string `xml:"userData,omitempty"`
	Interfaces   []NIC  `xml:"networkInterfaceSet>item"`
	Number       int    `xml:"-"`
}

// NIC is a network interface of a launch template.
type NIC struct {
	SubnetID string `xml:"subnetId,omitempty"`
	// PublicAddress is "true", "false", or empty for the subnet's setting.
	PublicAddress string `xml:"associatePublicIpAddress,omitempty"`
}

func (d TemplateData) subnet() string {
	if len(d.Interfaces) == 0 {
		return ""
	}
	return d.Interfaces[0].SubnetID
}

func readTemplateData(data form, source TemplateData) TemplateData {
	source.Image, source.InstanceType = cmp.Or(data.text("ImageId"), source.Image), cmp.Or(data.text("InstanceType"), source.InstanceType)
	source.UserData = cmp.Or(data.text("UserData"), source.UserData)
	for _, nic := range data.items("NetworkInterface") {
		source.Interfaces = []NIC{{nic.text("SubnetId"), nic.text("AssociatePublicIpAddress")}}
	}
	return source
}

func (t *template) add(data TemplateData) TemplateData {
	data.Number = len(t.versions) + 1
	t.versions = append(t.versions, data)
	return data
}

func (c *Cloud) templateNamed(name string) int {
	return slices.IndexFunc(c.templates, func(t *template) bool { return t.Name == name })
}

func (c *Cloud) findTemplate(named form) (*template, error) {
	if name := named.text("LaunchTemplateName"); name != "" {
		if i := c.templateNamed(name); i >= 0 {
			return c.templates[i], nil
		}
		return nil, refuse("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", name)
	}
	id := named.text("LaunchTemplateId")
	if i := slices.IndexFunc(c.templates, func(t *template) bool { return t.ID == id }); i >= 0 {
		return c.templates[i], nil
	}
	return nil, refuse("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", id)
}

func (c *Cloud) findVersion(named form, version string) (*template, TemplateData, error) {
	t, err := c.findTemplate(named)
	if err != nil {
		return nil, TemplateData{}, err
	}
	number, _ := strconv.Atoi(version) // 0 is no version.
	number = cmp.Or(number, map[string]int{"$Default": 1, "$Latest": len(t.versions)}[version])
	if number < 1 || number > len(t.versions) {
		return nil, TemplateData{}, refuse("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version %s for template %s.", version, t.ID)
	}
	return t, t.versions[number-1], nil
}

type templateReply struct {
	Template *template `xml:"launchTemplate"`
}

func (c *Cloud) createTemplate(call request) (any, error) {
	name := call.text("LaunchTemplateName")
	if c.templateNamed(name) >= 0 {
		return nil, refuse("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	tags, err := call.tagSpecifications("launch-template")
	if err != nil {
		return nil, err
	}
	t := &template{ID: c.hexID("lt"), Name: name, tags: tags}
	t.add(readTemplateData(call.child("LaunchTemplateData"), TemplateData{}))
	c.templates = append(c.templates, t)
	c.note(Change{Template: &t.ID})
	return templateReply{t}, nil
}

type versionXML struct {
	ID     string       `xml:"launchTemplateId"`
	Name   string       `xml:"launchTemplateName"`
	Number int          `xml:"versionNumber"`
	Data   TemplateData `xml:"launchTemplateData"`
}

func (c *Cloud) createTemplateVersion(call request) (any, error) {
	t, source, err := c.findVersion(call.form, cmp.Or(call.text("SourceVersion"), "1"))
	if err != nil {
		return nil, err
	}
	if !call.has("SourceVersion") {
		source = TemplateData{}
	}
	data := t.add(readTemplateData(call.child("LaunchTemplateData"), source))
	return struct {
		Version versionXML `xml:"launchTemplateVersion"`
	}{versionXML{t.ID, t.Name, data.Number, data}}, nil
}

func (c *Cloud) describeTemplateVersions(call request) (any, error) {
	var items []versionXML
	for _, version := range call.texts("LaunchTemplateVersion") {
		t, data, err := c.findVersion(call.form, version)
		if err != nil {
			return nil, err
		}
		items = append(items, versionXML{t.ID, t.Name, data.Number, data})
	}
	return struct {
		Items []versionXML `xml:"launchTemplateVersionSet>item"`
	}{items}, nil
}

func (c *Cloud) describeTemplates(call request) (any, error) {
	templates, err := filtered(call.form, c.templates, func(t *template) (facets, Tags) { return facets{"launch-template-name": t.Name}, t.tags })
	type item struct {
		*template
		Tags []tagXML `xml:"tagSet>item"`
	}
	items, more := page(c, call.form, templates, func(t *template) item { return item{t, t.tags.xml()} })
	return struct {
		Items []item `xml:"launchTemplates>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) deleteTemplate(call request) (any, error) {
	t, err := c.findTemplate(call.form)
	if err != nil {
		return nil, err
	}
	c.templates = slices.DeleteFunc(c.templates, func(other *template) bool { return other == t })
	c.note(Change{Template: &t.ID})
	return templateReply{t}, nil
}
