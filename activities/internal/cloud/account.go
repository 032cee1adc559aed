package cloud

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/interlock-ops/interlock/activities/internal/poll"
)

// guard has a client make no call with the credentials of another account than the one that is meant.
// It is below every activity, since "not found" from the wrong account would mislead any of them.
func (a *Account) guard(region string) func(*middleware.Stack) error {
	check := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		if err := a.Check(ctx, region); err != nil {
			return middleware.InitializeOutput{}, middleware.Metadata{}, err
		}
		return next.HandleInitialize(ctx, in)
	}
	return func(stack *middleware.Stack) error {
		if stack.ID() == "GetCallerIdentity" {
			return nil
		}
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("InterlockAccount", check), middleware.After)
	}
}

// Check returns the guard's objection to the present credentials, if it has one.
func (a *Account) Check(ctx context.Context, region string) error {
	if a.options.Guard == nil {
		return nil
	}
	credentials, err := a.config.Credentials.Retrieve(ctx)
	if err != nil {
		return err
	}
	// A role's credentials name their account, so their renewal costs no call.
	id := credentials.AccountID
	if id == "" {
		lookup, _ := a.accountIDs.LoadOrStore(credentials.AccessKeyID, &poll.Shared[string]{Read: a.Region(region).accountID})
		if id, _, err = lookup.(*poll.Shared[string]).Since(ctx, time.Time{}); err != nil {
			return err
		}
	}
	return a.options.Guard(ctx, id)
}

// accountID words its own failure, which would otherwise be put down to the call that it holds up.
func (r *Region) accountID(ctx context.Context) (string, error) {
	reply, err := r.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if verdict, judged := Judge(err); judged {
		return "", verdict.Err()
	}
	if err != nil {
		return "", err
	}
	if aws.ToString(reply.Account) == "" {
		return "", unanswered("STS GetCallerIdentity")
	}
	return *reply.Account, nil
}
