package sandbox

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// writeLog gives a container's stream its lines, if it uses the awslogs driver.
func (c *Cloud) writeLog(task Task, lines []string) {
	d, _ := c.ecs.definitions.get(c.now, task.TaskDefinition)
	for _, container := range d.containers() {
		logs := container.LogConfiguration
		if container.Name != task.Run.Container || logs.LogDriver != "awslogs" {
			continue
		}
		stream := runtimeID(task, container.Name)
		if prefix := logs.Options["awslogs-stream-prefix"]; prefix != "" {
			stream = prefix + "/" + container.Name + "/" + path.Base(task.ARN)
		}
		key := logs.Options["awslogs-group"] + ":" + stream
		if written, exists := c.runs.logs.get(c.now, key); !exists || len(lines) > len(written) {
			c.runs.logs.put(c.now, key, slices.Clone(lines))
		}
	}
}

type getLogEventsInput struct {
	LogGroupName, LogStreamName, NextToken string
	StartFromHead                          bool
	Limit                                  int
}

type logEventJSON struct {
	Message string `json:"message"`
}

type logEventsReply struct {
	Events   []logEventJSON `json:"events"`
	Backward string         `json:"nextBackwardToken"`
}

// getLogEvents reads only backwards. Its first page is empty, as any page may be, and the beginning repeats its token.
func (c *Cloud) getLogEvents(_ request, in getLogEventsInput) (any, error) {
	lines, found := c.runs.logs.get(c.readTime(), in.LogGroupName+":"+in.LogStreamName)
	switch {
	case !found:
		return nil, refuse("ResourceNotFoundException", "The specified log stream does not exist.")
	case in.StartFromHead:
		return nil, refuse("InvalidParameterException", "The sandbox reads a log stream only from its end.")
	case in.NextToken == "":
		return logEventsReply{[]logEventJSON{}, "b/" + strconv.Itoa(len(lines))}, nil
	}
	end, err := strconv.Atoi(strings.TrimPrefix(in.NextToken, "b/"))
	if err != nil || end < 0 {
		return nil, refuse("InvalidParameterException", "The specified nextToken is invalid.")
	}
	end = min(end, len(lines))
	start := max(end-c.pageSize(cmp.Or(in.Limit, 10_000)), 0)
	reply := logEventsReply{[]logEventJSON{}, "b/" + strconv.Itoa(start)}
	for _, line := range lines[start:end] {
		reply.Events = append(reply.Events, logEventJSON{line})
	}
	return reply, nil
}
