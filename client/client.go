package client

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	"golang.org/x/time/rate"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/encryption"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Options say which installation of Interlock a [Client] talks to. The zero value suits `interlock dev`.
type Options struct {
	// Namespace is the Temporal namespace of the connection. The default is "default".
	Namespace string
	// TaskQueue is the one that Interlock's workers serve. The default is "interlock".
	TaskQueue string
	// Address is Temporal's HOST:PORT. [Dial] connects to it, and errors name it.
	Address string
	// EncryptionKeyFile is the file of the setting temporal.encryptionKeyFile, if the workers have one.
	// It is read once. Use it with [Dial], which makes the connection encrypt.
	EncryptionKeyFile string
	// By names the sender of each spec and control in the audit trail. The default is USER@HOST.
	By string
	// OnOutage, if set, is called once for a request that Temporal has stored and no worker answers.
	// The client keeps asking. Calls for different requests may be concurrent.
	OnOutage func(id string, err error)
}

// Client talks to one installation of Interlock. It is safe for concurrent use.
type Client struct {
	temporal remote.Temporal
	// keyIDs are those of the connection's keys. It encrypts with the first.
	keyIDs   []string
	by       string
	onOutage func(id string, err error)

	polls        *rate.Limiter
	pollInterval time.Duration
	// answered is when any operation last gave its status.
	answered atomic.Pointer[time.Time]
	// workerFound is when CheckWorker last passed, or nil if it has failed since.
	workerFound atomic.Pointer[time.Time]
}

// New returns a client that uses an existing connection, which must have Temporal's default data converter.
//
// New does not make the connection encrypt. Give it Options.EncryptionKeyFile if, and only if, the
// connection already encrypts with those keys, as one from [Dial] does.
func New(temporal temporalclient.Client, options Options) (*Client, error) {
	keys, err := loadKeys(options.EncryptionKeyFile)
	if err != nil {
		return nil, err
	}
	return newClient(temporal, keys, options), nil
}

// Dial connects to Temporal, and encrypts all that it sends if there is an Options.EncryptionKeyFile.
// The address and the namespace may be in either argument, and options has the last word.
// The caller closes the connection, which is [Client.Temporal].
func Dial(ctx context.Context, connection temporalclient.Options, options Options) (*Client, error) {
	keys, err := loadKeys(options.EncryptionKeyFile)
	if err != nil {
		return nil, err
	}
	options.Address = cmp.Or(options.Address, connection.HostPort, temporalclient.DefaultHostPort)
	options.Namespace = cmp.Or(options.Namespace, connection.Namespace)
	connection.HostPort = options.Address
	connection.Namespace = options.Namespace
	dial := &connection.ConnectionOptions
	dial.DialOptions = append(slices.Clone(dial.DialOptions), keys.DialOption(slog.Default()))

	temporal, err := temporalclient.DialContext(ctx, connection)
	if err != nil {
		return nil, remote.Errorf(ErrUnreachable, "cannot reach Temporal at %s: %w", options.Address, err)
	}
	return newClient(temporal, keys, options), nil
}

func newClient(temporal temporalclient.Client, keys encryption.Keys, options Options) *Client {
	return &Client{
		temporal: remote.Temporal{
			Client:    temporal,
			Namespace: cmp.Or(options.Namespace, temporalclient.DefaultNamespace),
			TaskQueue: cmp.Or(options.TaskQueue, config.DefaultSettings().Temporal.TaskQueue),
			Address:   options.Address,
			Answers:   &remote.Answers{MaxAge: proofOfLife},
		},
		keyIDs:       keys.IDs(),
		by:           cmp.Or(options.By, remote.User()),
		onOutage:     options.OnOutage,
		polls:        rate.NewLimiter(pollsPerSecond, pollsPerSecond),
		pollInterval: pollInterval,
	}
}

// Temporal returns the connection. A Temporal worker that is built on it uses the same encryption keys.
func (c *Client) Temporal() temporalclient.Client { return c.temporal.Client }
