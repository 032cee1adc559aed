package cloud

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestACallWhoseCredentialsExpireIsSentAgain(t *testing.T) {
	old := aws.Credentials{AccessKeyID: "OLD", SecretAccessKey: "dummy", AccountID: "ours"}
	for name, test := range map[string]struct {
		key, account string
		wantDone     int32
		want         core.Verdict
	}{
		"with new ones":              {"NEW", "ours", 1, core.Verdict{}},
		"later, if none are new yet": {"OLD", "ours", 0, core.Verdict{State: core.Pending, Reason: core.AccessDenied}},
		"never to another account":   {"NEW", "theirs", 0, core.Verdict{State: core.Blocked, Reason: core.WrongAccount}},
	} {
		t.Run(name, func(t *testing.T) {
			var done, issued atomic.Int32
			ec2 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.Header.Get("Authorization"), "Credential=OLD/") {
					w.WriteHeader(http.StatusBadRequest)
					fmt.Fprint(w, "<Response><Errors><Error><Code>RequestExpired</Code><Message>Request has expired.</Message></Error></Errors></Response>")
					return
				}
				done.Add(1)
				fmt.Fprint(w, "<DeleteLaunchTemplateResponse/>")
			}))
			t.Cleanup(ec2.Close)
			role := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				if issued.Add(1) == 1 {
					return old, nil
				}
				return aws.Credentials{AccessKeyID: test.key, SecretAccessKey: "dummy", AccountID: test.account}, nil
			})
			guard := func(_ context.Context, id string) error {
				if id != old.AccountID {
					return core.Blockedf(core.WrongAccount, "%s", id).Err()
				}
				return nil
			}
			account := NewAccount(aws.Config{BaseEndpoint: &ec2.URL, Credentials: aws.NewCredentialsCache(role)}, Options{RateShare: 100, Guard: guard})

			err := account.Region("us-east-1").DeleteTemplate(t.Context(), "lt-1")
			verdict, _ := Judge(err)
			require.Equal(t, test.want, core.Verdict{State: verdict.State, Reason: verdict.Reason}, err)
			assert.False(t, verdict.Unsure())
			assert.Equal(t, test.wantDone, done.Load())
		})
	}
}
