// Package encryption keeps what Interlock stores in Temporal from whoever can read Temporal but has no key.
package encryption

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
)

// These mark a payload as encrypted, and say by which key. They are in stored histories.
const (
	encrypted = "binary/encrypted"
	keyIDName = "encryption-key-id"
)

// Keys is a converter.PayloadCodec. It encrypts with the first key, decrypts with any, and
// passes plain payloads, so that it can be brought in under running operations. It may have no keys.
type Keys struct {
	ids  []string
	byID map[string]cipher.AEAD
}

// Load reads a file that has a key on each line, as 32 bytes in base64. With no path there are no keys.
func Load(path string) (keys Keys, err error) {
	if path == "" {
		return keys, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return keys, fmt.Errorf("temporal.encryptionKeyFile: %w", err)
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if !keys.add(line) {
			return Keys{}, fmt.Errorf("%s:%d: a key must be 32 bytes in base64, as from `openssl rand -base64 32`", path, i+1)
		}
	}
	if len(keys.ids) == 0 {
		return keys, fmt.Errorf("%s holds no key", path)
	}
	return keys, nil
}

func (k *Keys) add(text string) (valid bool) {
	const size = 32
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != size {
		return false
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return false
	}
	sum := sha256.Sum256(key)
	id := hex.EncodeToString(sum[:6])
	if k.byID == nil {
		k.byID = map[string]cipher.AEAD{}
	}
	k.ids = append(k.ids, id)
	k.byID[id], err = cipher.NewGCMWithRandomNonce(block)
	return err == nil
}

// IDs names the keys in their file's order, and gives nothing of them away.
func (k Keys) IDs() []string { return slices.Clone(k.ids) }

// Encode encrypts payloads, if there is a key.
func (k Keys) Encode(payloads []*common.Payload) ([]*common.Payload, error) {
	if len(k.ids) == 0 {
		return payloads, nil
	}
	sealed := make([]*common.Payload, len(payloads))
	for i, payload := range payloads {
		plain, err := proto.Marshal(payload)
		if err != nil {
			return nil, err
		}
		sealed[i] = &common.Payload{
			Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encrypted), keyIDName: []byte(k.ids[0])},
			Data:     k.byID[k.ids[0]].Seal(nil, nil, plain, nil),
		}
	}
	return sealed, nil
}

// Decode decrypts those payloads that are encrypted.
func (k Keys) Decode(payloads []*common.Payload) ([]*common.Payload, error) {
	opened := make([]*common.Payload, len(payloads))
	for i, payload := range payloads {
		if opened[i] = payload; string(payload.GetMetadata()[converter.MetadataEncoding]) != encrypted {
			continue
		}
		id := string(payload.GetMetadata()[keyIDName])
		key, known := k.byID[id]
		if !known {
			return nil, fmt.Errorf("the data is encrypted, and temporal.encryptionKeyFile does not give its key %.20q", id)
		}
		plain, err := key.Open(nil, nil, payload.GetData(), nil)
		if opened[i] = new(common.Payload); err != nil || proto.Unmarshal(plain, opened[i]) != nil {
			return nil, fmt.Errorf("data that was encrypted with the key %q has been damaged", id)
		}
	}
	return opened, nil
}
