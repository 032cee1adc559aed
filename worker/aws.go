package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
)

// renewalLead outlasts a slow call and a clock that is a little off. Without it, the
// SDK signs with a web identity's or an assumed role's credentials to their last instant.
const renewalLead = 2 * time.Minute

// AWS finds the worker's credentials and region as the AWS CLI does.
func AWS(ctx context.Context) (aws.Config, error) {
	account, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithCredentialsCacheOptions(func(options *aws.CredentialsCacheOptions) {
		options.ExpiryWindow = max(options.ExpiryWindow, renewalLead)
	}))
	if err != nil {
		return account, fmt.Errorf("read the AWS settings: %w", err)
	}
	return account, nil
}
