package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Draft is the task definition that a deploy asks for. Making one changes nothing.
type Draft struct {
	// ARN is set if ECS has it already.
	ARN string
	// Roles are its task role and its execution role, by ARN or by name.
	Roles []string
	// Fields are all that it has, with the tags that its author gave it.
	Fields json.RawMessage

	family  string
	request json.RawMessage
}

// jsonObject keeps the fields that nobody here reads as they are.
type jsonObject map[string]json.RawMessage

func (o jsonObject) text(key string) (text string) {
	_ = json.Unmarshal(o[key], &text) // A field that is missing reads as empty.
	return text
}

type ecsTag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (d *storedDefinition) draft() Draft {
	return Draft{ARN: d.arn(), Fields: d.fields(), Roles: rolesOf(aws.ToString(d.TaskRoleArn), aws.ToString(d.ExecutionRoleArn))}
}

func (d *storedDefinition) fields() json.RawMessage {
	fields := jsonObject{}
	_ = json.Unmarshal(d.raw, &fields) // The SDK has read the same object.
	fields["tags"] = rawJSON(authorsTags(d.tags))
	return rawJSON(fields)
}

// authorsTags leaves out Interlock's own, and those that begin with aws:, which AWS sets and refuses in a request.
func authorsTags(tags []ecsTag) []ecsTag {
	return slices.DeleteFunc(slices.Clone(tags), func(tag ecsTag) bool {
		return tag.Key == observed.TagHash || strings.HasPrefix(strings.ToLower(tag.Key), "aws:")
	})
}

func rolesOf(task, execution string) []string {
	return slices.DeleteFunc(slices.Compact([]string{task, execution}), func(role string) bool { return role == "" })
}

// DraftNamed is an active task definition, by family, family:revision or ARN.
func (r *Region) DraftNamed(ctx context.Context, name string) (Draft, error) {
	stored, err := r.taskDefinition(ctx, name)
	if err != nil {
		return Draft{}, err
	}
	if stored == nil || stored.Status != types.TaskDefinitionStatusActive {
		return Draft{}, core.Blockedf(core.InvalidRevision, "there is no active task definition %s", name).
			WithRemedy("Check the spec's `taskDefinition`.").Err()
	}
	return stored.draft(), nil
}

// DraftImages is the current task definition with other images in some containers.
func (r *Region) DraftImages(ctx context.Context, current string, images map[string]string) (Draft, error) {
	base, err := r.inUse(ctx, current)
	if err != nil {
		return Draft{}, err
	}
	names := convert(base.ContainerDefinitions, func(c types.ContainerDefinition) string { return aws.ToString(c.Name) })
	changed := map[int]jsonObject{}
	for _, container := range slices.Sorted(maps.Keys(images)) {
		i := slices.Index(names, container)
		if i < 0 {
			return Draft{}, core.Blockedf(core.InvalidRevision, "%s has no container %.60q, only %s", current, container, core.Some(names)).
				WithRemedy("Check the spec's `container` or `images`.").Err()
		}
		if aws.ToString(base.ContainerDefinitions[i].Image) != images[container] {
			changed[i] = jsonObject{"image": rawJSON(images[container])}
		}
	}
	if len(changed) == 0 {
		return base.draft(), nil
	}
	definition, err := base.withContainers(changed)
	if err != nil {
		return Draft{}, fmt.Errorf("copy %s: %w", current, err)
	}
	return r.DraftDefinition(ctx, current, definition)
}

// withContainers returns a request that has every field of the description, less those that ECS sets.
// The fields to change are by the places of their containers.
func (d *storedDefinition) withContainers(changes map[int]jsonObject) (json.RawMessage, error) {
	var fields jsonObject
	err := json.Unmarshal(d.raw, &fields)
	if err != nil {
		return nil, err
	}
	var containers []jsonObject
	err = json.Unmarshal(fields["containerDefinitions"], &containers)
	if err != nil {
		return nil, err
	}
	for _, output := range config.TaskDefinitionOutputs() {
		delete(fields, output)
	}
	for i, changed := range changes {
		maps.Copy(containers[i], changed)
	}
	fields["containerDefinitions"], fields["tags"] = rawJSON(containers), rawJSON(d.tags)
	return rawJSON(fields), nil
}

// rawJSON encodes text, or JSON that was just decoded, neither of which can fail.
func rawJSON[T string | bool | []ecsTag | jsonObject | []jsonObject](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// DraftDefinition is a whole task definition. RegisterTaskDefinition has no client token, so a tag
// shows whether the current one, or the family's latest, is that already.
func (r *Region) DraftDefinition(ctx context.Context, current string, definition json.RawMessage) (Draft, error) {
	var fields jsonObject
	err := json.Unmarshal(definition, &fields)
	if err != nil {
		return Draft{}, fmt.Errorf("read the task definition: %w", err)
	}
	// Other tools copy a revision's tags to the next, so the tag says which revision it is for.
	hashFor := func(revision int32) ecsTag {
		return ecsTag{observed.TagHash, fmt.Sprint(core.Digest(definition), ":", revision)}
	}
	family, latest := fields.text("family"), int32(0)
	for _, name := range []string{current, family} {
		stored, err := r.taskDefinition(ctx, name)
		switch {
		case err != nil:
			return Draft{}, err
		case stored == nil:
		case slices.Contains(stored.tags, hashFor(stored.Revision)):
			return stored.draft(), stored.holds(definition)
		case name == family:
			latest = stored.Revision
		}
	}

	var tags []ecsTag
	_ = json.Unmarshal(fields["tags"], &tags) // It need have none.
	tags = authorsTags(tags)
	fields["tags"] = rawJSON(tags)
	asWritten := rawJSON(fields)
	fields["tags"] = rawJSON(append(tags, hashFor(latest+1)))
	roles := rolesOf(fields.text("taskRoleArn"), fields.text("executionRoleArn"))
	return Draft{Roles: roles, Fields: asWritten, family: family, request: rawJSON(fields)}, nil
}

// RegisterDraft returns a draft's ARN, and registers it first if it has none.
func (r *Region) RegisterDraft(ctx context.Context, draft Draft) (arn string, err error) {
	if draft.ARN != "" {
		return draft.ARN, nil
	}
	// The input is there only to pass the SDK's validation.
	input := &ecs.RegisterTaskDefinitionInput{Family: &draft.family, ContainerDefinitions: []types.ContainerDefinition{}}
	var body []byte
	reply, err := r.ecs.RegisterTaskDefinition(ctx, input, ecs.WithAPIOptions(sendBody(draft.request), keepBody(&body)))
	if err != nil {
		return "", err
	}
	stored, err := storedFrom("ECS RegisterTaskDefinition", reply.TaskDefinition, body)
	if err != nil {
		return "", err
	}
	return stored.arn(), stored.holds(draft.request)
}

// holds checks that ECS kept the fields that could not be validated here. It drops one that it does not know, and says nothing.
func (d *storedDefinition) holds(request json.RawMessage) error {
	kept := config.NewerTaskDefinitionFields(d.raw)
	dropped := slices.DeleteFunc(config.NewerTaskDefinitionFields(request), func(field string) bool { return slices.Contains(kept, field) })
	if len(dropped) == 0 {
		return nil
	}
	return core.Blockedf(core.InvalidRevision, "ECS does not know %s, and registered %s without it", core.Some(dropped), path.Base(d.arn())).
		WithRemedy("Correct the field's name or its place in the task definition, or remove it.").Err()
}
