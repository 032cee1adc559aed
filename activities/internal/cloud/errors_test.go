package cloud

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestOnlyALastingLackOfCredentialsHalts(t *testing.T) {
	fromSTS := func(code string) error {
		return &smithy.OperationError{ServiceID: "STS", OperationName: "AssumeRoleWithWebIdentity", Err: &smithy.GenericAPIError{Code: code}}
	}
	for failure, want := range map[error]core.State{
		fromSTS("Throttling"): core.Pending, fromSTS("AccessDenied"): core.Blocked, errors.New("no role found"): core.Blocked,
	} {
		account := NewAccount(aws.Config{BaseEndpoint: aws.String("http://127.0.0.1:1"), Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, failure
		})}, Options{RateShare: 100})
		verdict, _ := Judge(account.Region("us-east-1").DeleteTemplate(t.Context(), "lt-1"))
		assert.Equal(t, want, verdict.State, verdict.Message)
		assert.Equal(t, core.AccessDenied, verdict.Reason)
	}
}
