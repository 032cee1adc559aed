package endpoint

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Server is an endpoint that a check asks, with its credentials.
type Server struct {
	url    string
	client *http.Client
}

// credentials is a file in checks.credentialsDir. It names its own server, so that no spec can send it elsewhere.
type credentials struct {
	Origin        string `json:"origin"`
	Authorization string `json:"authorization"`
}

// NewServer reads the credentials afresh, so that a rotated secret needs no restart.
func NewServer(endpoint config.Endpoint, credentialsDir string) (Server, error) {
	var found credentials
	if endpoint.Credentials != "" {
		var err error
		if found, err = readCredentials(endpoint, credentialsDir); err != nil {
			return Server{}, core.Blockedf(core.AccessDenied, "the credentials %s: %v", endpoint.Credentials, err).Err()
		}
	}
	own := *client
	own.Transport = checkTransport{authorization: found.Authorization}
	return Server{url: endpoint.URL, client: &own}, nil
}

func readCredentials(endpoint config.Endpoint, dir string) (found credentials, err error) {
	if dir == "" {
		return found, errors.New("the worker has no checks.credentialsDir")
	}
	text, err := os.ReadFile(filepath.Join(dir, filepath.Base(endpoint.Credentials)))
	if err != nil {
		return found, err
	}
	// The parser's own error could quote the secret.
	if yaml.UnmarshalStrict(text, &found) != nil || found.Origin == "" || found.Authorization == "" {
		return credentials{}, errors.New("the file must be YAML with the two keys origin and authorization")
	}
	target, err := url.Parse(endpoint.URL)
	if err != nil {
		return credentials{}, err
	}
	origin := target.Scheme + "://" + target.Host
	if !strings.EqualFold(origin, strings.TrimSuffix(found.Origin, "/")) {
		return credentials{}, fmt.Errorf("the file's origin is not %s", origin)
	}
	found.Authorization = strings.TrimSpace(found.Authorization)
	return found, nil
}

// checkTransport adds the credentials to a request, and bounds its reply.
type checkTransport struct{ authorization string }

func (t checkTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Cache-Control", "no-cache")
	if t.authorization != "" {
		request.Header.Set("Authorization", t.authorization)
	}
	response, err := checkConnections.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxSize)
	return response, nil
}

var checkConnections = &http.Transport{
	Proxy:           http.ProxyFromEnvironment,
	DialContext:     (&net.Dialer{Control: refuseMetadata}).DialContext,
	IdleConnTimeout: time.Minute,
}

// metadataV6 has the IPv6 addresses of EC2's metadata service and of EKS's credentials agent.
var metadataV6 = netip.MustParsePrefix("fd00:ec2::/32")

// refuseMetadata keeps a spec's author from reading the worker's own AWS credentials, one match at a time.
// It sees the address that a name has resolved to.
func refuseMetadata(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if ip := target.Addr().Unmap(); ip.IsLinkLocalUnicast() || metadataV6.Contains(ip) {
		return errors.New("a check may not ask a link-local address")
	}
	return nil
}
