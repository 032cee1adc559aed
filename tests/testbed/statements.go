package testbed

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// template is the CloudFormation template as plain YAML reads it, which drops the names of its
// functions: !Ref Fleets is "Fleets", and !Equals [!Ref Fleets, "true"] is a list of two texts.
type template struct {
	Parameters map[string]struct{ Default string }
	Conditions map[string]json.RawMessage
	Resources  map[string]struct {
		Type, Condition string
		Properties      struct {
			PolicyDocument struct{ Statement []statement }
		}
	}
}

type statement struct {
	Action, Resource, NotResource texts
	Condition                     json.RawMessage
}

// texts is one text, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(t))
}

func readTemplate() (t template, err error) {
	text, err := os.ReadFile(Shipped("deploy/cloudformation.yaml"))
	if err != nil {
		return t, err
	}
	err = yaml.Unmarshal(text, &t)
	return t, err
}

// Parameters are those of the template that differ from their defaults.
type Parameters map[string]string

// Statements returns what a stack of the template allows the worker.
func Statements(tb testing.TB, overrides Parameters) (statements []sandbox.Statement) {
	tb.Helper()
	t, err := readTemplate()
	require.NoError(tb, err)
	values := Parameters{}
	for name, parameter := range t.Parameters {
		values[name] = parameter.Default
	}
	for name := range overrides {
		require.Contains(tb, values, name, "the template's parameters")
	}
	maps.Copy(values, overrides)

	for _, resource := range t.Resources {
		if resource.Type != managedPolicy || !values.meet(t.Conditions, resource.Condition) {
			continue
		}
		for _, s := range resource.Properties.PolicyDocument.Statement {
			made := sandbox.Statement{Action: s.Action, Resource: values.resolve(s.Resource), NotResource: values.resolve(s.NotResource)}
			if s.Condition != nil {
				require.NoError(tb, json.Unmarshal(s.Condition, &made.Condition))
			}
			statements = append(statements, made)
		}
	}
	return statements
}

const managedPolicy = "AWS::IAM::ManagedPolicy"

// meet judges one of the template's conditions. One that is not there holds.
func (p Parameters) meet(conditions map[string]json.RawMessage, name string) bool {
	return conditions[name] == nil || p.holds(conditions, conditions[name])
}

// holds knows the forms that the policies' conditions have: the name of another, that a parameter has some value, that it is not empty, and that two hold.
func (p Parameters) holds(conditions map[string]json.RawMessage, expression json.RawMessage) bool {
	var other struct{ Condition string }
	if json.Unmarshal(expression, &other) == nil {
		return p.meet(conditions, other.Condition)
	}
	var equals [2]string
	if json.Unmarshal(expression, &equals) == nil {
		return p[equals[0]] == equals[1]
	}
	var both []json.RawMessage
	if json.Unmarshal(expression, &both) == nil && len(both) == 2 {
		return p.holds(conditions, both[0]) && p.holds(conditions, both[1])
	}
	for name, value := range p {
		if strings.Contains(string(expression), `"`+name+`"`) {
			return value != ""
		}
	}
	return false
}

var pseudoParameters = strings.NewReplacer("${AWS::Partition}", "aws", "${AWS::AccountId}", "*")

func (p Parameters) resolve(resources []string) (arns []string) {
	for _, resource := range resources {
		if list, isParameter := p[resource]; isParameter {
			arns = append(arns, strings.Split(list, ",")...)
		} else {
			arns = append(arns, pseudoParameters.Replace(resource))
		}
	}
	return arns
}
