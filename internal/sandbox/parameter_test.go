package sandbox_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func newParameter(name, value string) *ssm.PutParameterInput {
	return &ssm.PutParameterInput{Name: &name, Value: &value, Type: types.ParameterTypeString}
}

func listPath(t *testing.T, client *ssm.Client, path string, recursive bool) (found, emptyPages int) {
	t.Helper()
	for pages := ssm.NewGetParametersByPathPaginator(client, &ssm.GetParametersByPathInput{Path: &path, Recursive: &recursive}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		assert.LessOrEqual(t, len(page.Parameters), 10)
		if found += len(page.Parameters); len(page.Parameters) == 0 {
			emptyPages++
		}
	}
	return found, emptyPages
}

func TestCreatingAParameterIsConsistentThoughListsLag(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{ReadLag: 1000 * time.Hour})
	client := ssm.NewFromConfig(plain(cloud))
	reply, err := client.PutParameter(t.Context(), newParameter("/a/b", "first"))
	require.NoError(t, err)
	assert.EqualValues(t, 1, reply.Version)
	assert.Equal(t, "ParameterAlreadyExists", codeOf(t, errOf(client.PutParameter(t.Context(), newParameter("/a/b", "second")))))
	assert.Equal(t, map[string]string{"/a/b": "first"}, cloud.Parameters())
	found, _ := listPath(t, client, "/a", false)
	assert.Zero(t, found)

	cloud.DeleteParameter("/a/b")
	assert.Equal(t, "ParameterNotFound", codeOf(t, errOf(client.GetParameter(t.Context(), &ssm.GetParameterInput{Name: aws.String("/a/b")}))))
	reply, err = client.PutParameter(t.Context(), newParameter("/a/b", "again"))
	require.NoError(t, err)
	assert.EqualValues(t, 1, reply.Version)
}

func TestBadParametersAreRefused(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	client := ssm.NewFromConfig(plain(cloud))
	for _, in := range []*ssm.PutParameterInput{
		newParameter("/a b", "x"), newParameter("a/b", "x"), newParameter("/a//b", "x"), newParameter("/AWS/b", "x"),
		newParameter("/long", strings.Repeat("x", 4097)), newParameter("/nested", "{{ssm:/a}}"), {Name: aws.String("/untyped"), Value: aws.String("x")},
	} {
		assert.Equal(t, "ValidationException", codeOf(t, errOf(client.PutParameter(t.Context(), in))), *in.Name)
	}
}

func TestAPathComesInPagesOfWhichSomeAreEmpty(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	client := ssm.NewFromConfig(plain(cloud))
	cloud.SetParameter("/a/near", "x")
	cloud.SetParameter("/ab/beside", "x")
	for i := range 200 {
		cloud.SetParameter("/a/deep/"+strconv.Itoa(i), "x")
	}
	found, emptyPages := listPath(t, client, "/a", true)
	assert.Equal(t, 201, found)
	assert.Positive(t, emptyPages)
	found, _ = listPath(t, client, "/a/", false)
	assert.Equal(t, 1, found)
}
