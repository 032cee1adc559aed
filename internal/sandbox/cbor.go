package sandbox

import (
	"encoding/json"
	"io"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"
)

// The header by which both sides say that they speak CBOR.
const smithyProtocol, rpcV2CBOR = "Smithy-Protocol", "rpc-v2-cbor"

// cborReply is a reply of a service that speaks CBOR. Any other is sent as an empty one.
type cborReply interface{ cbor() cbor.Map }

func writeCBOR(w io.Writer, reply any) error {
	body := cbor.Map{}
	if full, ok := reply.(cborReply); ok {
		body = full.cbor()
	}
	_, err := w.Write(cbor.Encode(body))
	return err
}

func (e *apiError) cbor() cbor.Map {
	return cbor.Map{"__type": cbor.String(e.Code), "message": cbor.String(e.Message)}
}

func cborTime(t time.Time) cbor.Value {
	const epochTag = 1
	return &cbor.Tag{ID: epochTag, Value: cbor.Float64(epoch(t))}
}

// jsonOfCBOR lets a request be read into a struct, which smithy's package cannot do.
func jsonOfCBOR(body []byte) ([]byte, error) {
	value, err := cbor.Decode(body)
	if err != nil {
		return nil, err
	}
	return json.Marshal(plainValue(value))
}

// plainValue turns what encoding/json would misread into what it would not.
func plainValue(value cbor.Value) any {
	switch value := value.(type) {
	case cbor.Map:
		fields := map[string]any{}
		for name, field := range value {
			fields[name] = plainValue(field)
		}
		return fields
	case cbor.List:
		var items []any
		for _, item := range value {
			items = append(items, plainValue(item))
		}
		return items
	case cbor.NegInt:
		return -float64(value)
	case *cbor.Nil:
		return nil
	case *cbor.Tag:
		if t, err := cbor.AsTime(value); err == nil {
			return t
		}
	}
	return value
}
