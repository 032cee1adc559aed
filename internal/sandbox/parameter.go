package sandbox

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Parameter is an entry of SSM Parameter Store.
type Parameter struct {
	Name, Type, Value string
	// Version is 1 when it is created, and grows each time that it is overwritten.
	Version int
	Deleted bool `json:"-"`
}

// SetParameter sets an SSM parameter. A new name is part of the scene, which no read misses.
func (c *Cloud) SetParameter(name, value string) {
	defer c.lock()()
	earlier, _ := c.parameter(name)
	if c.putParameter(Parameter{Name: name, Type: "String", Value: value, Version: earlier.Version + 1}) {
		c.parameters.backdate(name)
	}
}

// DeleteParameter deletes an SSM parameter.
func (c *Cloud) DeleteParameter(name string) {
	defer c.lock()()
	must(c.parameter(name))
	c.putParameter(Parameter{Name: name, Deleted: true})
}

// Parameters returns the true value of every SSM parameter, by name.
func (c *Cloud) Parameters() map[string]string {
	defer c.lock()()
	values := map[string]string{}
	for _, parameter := range c.parameters.list(c.now, func(p Parameter) bool { return !p.Deleted }) {
		values[parameter.Name] = parameter.Value
	}
	return values
}

// parameter never lags.
func (c *Cloud) parameter(name string) (Parameter, bool) {
	parameter, found := c.parameters.get(c.now, name)
	return parameter, found && !parameter.Deleted
}

func (c *Cloud) getParameter(_ request, in struct{ Name string }) (any, error) {
	parameter, found := c.parameter(in.Name)
	if !found {
		return nil, refuse("ParameterNotFound", "")
	}
	return struct{ Parameter Parameter }{parameter}, nil
}

func (c *Cloud) getParameters(_ request, in struct{ Names []string }) (any, error) {
	const maxNames = 10
	if len(in.Names) == 0 || len(in.Names) > maxNames {
		return nil, refuse("ValidationException", "A call takes from 1 to %d names.", maxNames)
	}
	var reply struct {
		Parameters        []Parameter
		InvalidParameters []string
	}
	at := c.readTime()
	for _, name := range in.Names {
		parameter, found := c.parameters.get(at, name)
		if found && !parameter.Deleted {
			reply.Parameters = append(reply.Parameters, parameter)
		} else {
			reply.InvalidParameters = append(reply.InvalidParameters, name)
		}
	}
	return reply, nil
}

var (
	parameterName   = regexp.MustCompile(`^([\w.-]+|(/[\w.-]+)+)$`)
	reservedName    = regexp.MustCompile(`(?i)^/?(aws|ssm)`)
	nestedParameter = regexp.MustCompile(`(?s)\{\{.*\}\}`)
)

func (p Parameter) validate() error {
	const maxARN, maxLevels, maxValue = 1011, 15, 4096
	switch {
	case !parameterName.MatchString(p.Name), reservedName.MatchString(p.Name), len(arnOf("ssm", Region, "parameter"+p.Name)) > maxARN:
		return refuse("ValidationException", "The parameter name %q is malformed, reserved or too long.", p.Name)
	case strings.Count(p.Name, "/") > maxLevels:
		return refuse("HierarchyLevelLimitExceededException", "A parameter name has at most %d levels.", maxLevels)
	case !slices.Contains([]string{"String", "StringList", "SecureString"}, p.Type):
		return refuse("ValidationException", "A new parameter needs a valid type, which %q is not.", p.Type)
	case p.Value == "" || len(p.Value) > maxValue:
		return refuse("ValidationException", "A standard parameter's value has from 1 to %d characters.", maxValue)
	case nestedParameter.MatchString(p.Value):
		return refuse("ValidationException", "A parameter's value cannot have {{}} in it.")
	}
	return nil
}

type writeParameterInput struct {
	Name, Type, Value string
	Overwrite         bool
}

func (c *Cloud) writeParameter(_ request, in writeParameterInput) (any, error) {
	earlier, taken := c.parameter(in.Name)
	parameter := Parameter{Name: in.Name, Type: cmp.Or(in.Type, earlier.Type), Value: in.Value, Version: earlier.Version + 1}
	if err := parameter.validate(); err != nil {
		return nil, err
	}
	if taken && !in.Overwrite {
		return nil, refuse("ParameterAlreadyExists", "The parameter already exists.")
	}
	c.putParameter(parameter)
	return struct{ Version int }{parameter.Version}, nil
}

type parametersByPathInput struct {
	Path, NextToken string
	Recursive       bool
	MaxResults      int
}

type parametersPage struct {
	Parameters []Parameter
	paging
}

func (c *Cloud) getParametersByPath(_ request, in parametersByPathInput) (any, error) {
	// One page in emptyOdds is empty, with more to come. Its token is marked, so that the next is not.
	const maxResults, emptyOdds, afterEmpty = 10, 4, "after-empty:"
	most := cmp.Or(in.MaxResults, maxResults)
	if most < 1 || most > maxResults {
		return nil, outOfRange("maxResults", 1, maxResults)
	}
	if !strings.HasPrefix(in.Path, "/") {
		return nil, refuse("ValidationException", "The path %q does not begin with a slash.", in.Path)
	}
	token, wasEmpty := strings.CutPrefix(in.NextToken, afterEmpty)
	if !wasEmpty && c.random.IntN(emptyOdds) == 0 {
		return parametersPage{[]Parameter{}, paging{afterEmpty + token}}, nil
	}
	parameters := c.parameters.list(c.readTime(), func(p Parameter) bool {
		rest, below := strings.CutPrefix(p.Name, strings.TrimSuffix(in.Path, "/")+"/")
		return !p.Deleted && below && (in.Recursive || !strings.Contains(rest, "/"))
	})
	items, more := pageFrom(c, token, most, parameters, same)
	return parametersPage{items, more}, nil
}
