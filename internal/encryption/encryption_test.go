package encryption_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/interlock-ops/interlock/internal/encryption"
)

var (
	oldKey = base64.StdEncoding.EncodeToString([]byte(strings.Repeat("o", 32)))
	newKey = base64.StdEncoding.EncodeToString([]byte(strings.Repeat("n", 32)))
	secret = []*common.Payload{{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: []byte(`"hunter2"`)}}
)

func load(t *testing.T, text string) (encryption.Keys, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keys")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return encryption.Load(path)
}

func keysOf(t *testing.T, text string) encryption.Keys {
	t.Helper()
	keys, err := load(t, text)
	require.NoError(t, err)
	return keys
}

func sealedBy(t *testing.T, text string) []*common.Payload {
	t.Helper()
	sealed, err := keysOf(t, text).Encode(secret)
	require.NoError(t, err)
	assert.NotContains(t, string(sealed[0].Data), "hunter2")
	return sealed
}

func TestAKeyCanBeBroughtInAndRotated(t *testing.T) {
	both := "\ufeff# new, then old\r\n" + newKey + "\r\n\r\n" + oldKey
	for _, stored := range [][]*common.Payload{secret, sealedBy(t, oldKey), sealedBy(t, both)} {
		opened, err := keysOf(t, both).Decode(stored)
		require.NoError(t, err)
		assert.Equal(t, secret[0].Data, opened[0].Data)
	}
	_, err := keysOf(t, oldKey).Decode(sealedBy(t, both))
	require.ErrorContains(t, err, "does not give its key")

	damaged := sealedBy(t, oldKey)
	damaged[0].Data[20]++
	_, err = keysOf(t, oldKey).Decode(damaged)
	require.ErrorContains(t, err, "damaged")
}

func TestABadKeyFileIsNamedAndNotQuoted(t *testing.T) {
	_, err := load(t, oldKey+"\nhunter2\n")
	require.ErrorContains(t, err, "keys:2: a key must be 32 bytes")
	assert.NotContains(t, err.Error(), "hunter2")
	_, err = load(t, "# to do\n")
	require.ErrorContains(t, err, "holds no key")
}

func TestTheCodecAnswersOnlyItsOwnUI(t *testing.T) {
	const ui = "https://temporal.example"
	body, err := protojson.Marshal(&common.Payloads{Payloads: sealedBy(t, oldKey)})
	require.NoError(t, err)
	for _, c := range []struct {
		host, origin string
		answered     bool
	}{{"127.0.0.1:8234", "", true}, {"localhost:8234", ui, true}, {"127.0.0.1:8234", "https://other.example", false}, {"other.example:8234", "", false}} {
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.host+"/decode", strings.NewReader(string(body))), httptest.NewRecorder()
		request.Header.Set("Origin", c.origin)
		keysOf(t, oldKey).Handler(ui).ServeHTTP(reply, request)
		assert.Equal(t, c.answered, strings.Contains(reply.Body.String(), base64.StdEncoding.EncodeToString(secret[0].Data)), c)
	}
}
