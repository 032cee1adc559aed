package cloud

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
)

// expiredCodes are how the services refuse a call whose credentials have run out. Such a call has had no effect.
var expiredCodes = []string{"RequestExpired", "ExpiredToken", "ExpiredTokenException"}

// markedCredentials lets a failure to get credentials be told from one of the call itself.
type markedCredentials struct{ aws.CredentialsProvider }

type credentialsError struct{ error }

func (m markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if m.CredentialsProvider == nil {
		return aws.Credentials{}, &credentialsError{errors.New("none are configured")}
	}
	credentials, err := m.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		err = &credentialsError{err}
	}
	return credentials, err
}

// renewCredentials sends a call once more, with new credentials, if AWS says that they have expired.
// It has to come before the account's guard, since the new ones may be another account's.
func (a *Account) renewCredentials(stack *middleware.Stack) error {
	marked, _ := a.config.Credentials.(markedCredentials)
	cache, renewable := marked.CredentialsProvider.(*aws.CredentialsCache)
	if !renewable {
		return nil
	}
	renew := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if !HasCode(err, expiredCodes...) {
			return out, metadata, err
		}
		cache.Invalidate()
		return next.HandleInitialize(ctx, in)
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("InterlockRenew", renew), middleware.After)
}
