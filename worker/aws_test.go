package worker_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/worker"
)

func TestAWebIdentityIsRenewedBeforeItExpires(t *testing.T) {
	const reply = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
		<AccessKeyId>KEY%d</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken><Expiration>%s</Expiration>
		</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`
	var issued atomic.Int32
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		number, life := issued.Add(1), time.Hour
		if number == 1 {
			life = time.Minute
		}
		fmt.Fprintf(w, reply, number, time.Now().Add(life).UTC().Format(time.RFC3339))
	}))
	t.Cleanup(sts.Close)

	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	token, none := filepath.Join(t.TempDir(), "token"), filepath.Join(t.TempDir(), "none")
	require.NoError(t, os.WriteFile(token, []byte("dummy"), 0o600))
	for name, value := range map[string]string{
		// The SDK's client for credentials heeds only the endpoint of STS itself. The proxy keeps any other call on loopback.
		"AWS_ENDPOINT_URL_STS": sts.URL, "HTTPS_PROXY": sts.URL, "NO_PROXY": "", "no_proxy": "",
		"AWS_ENDPOINT_URL": sts.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
		"AWS_REGION": "us-east-1", "AWS_ROLE_ARN": "arn:aws:iam::111122223333:role/interlock", "AWS_WEB_IDENTITY_TOKEN_FILE": token,
	} {
		t.Setenv(name, value)
	}

	account, err := worker.AWS(t.Context())
	require.NoError(t, err)
	for _, want := range []string{"KEY1", "KEY2", "KEY2"} {
		credentials, err := account.Credentials.Retrieve(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, credentials.AccessKeyID)
	}
}
