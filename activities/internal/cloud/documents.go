package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// ResolveDocument returns what a version of an SSM document stands for now. An empty one is the default.
func (r *Region) ResolveDocument(ctx context.Context, name, version string) (migration.DocumentRevision, error) {
	input := &ssm.DescribeDocumentInput{Name: &name}
	if version != "" {
		input.DocumentVersion = &version
	}
	reply, err := r.ssm.DescribeDocument(ctx, input)
	if err != nil {
		return migration.DocumentRevision{}, err
	}
	if reply.Document == nil || aws.ToString(reply.Document.DocumentVersion) == "" {
		return migration.DocumentRevision{}, unanswered("SSM DescribeDocument")
	}
	return migration.DocumentRevision{Version: *reply.Document.DocumentVersion, Hash: aws.ToString(reply.Document.Hash)}, nil
}
