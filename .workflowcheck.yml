# Functions that workflowcheck flags for what the runtime does beneath them,
# although their results depend only on their arguments.
decls:
  fmt.Fprintf: false
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  github.com/interlock-ops/interlock/config.Parse: false
  (*encoding/json.Encoder).Encode: false
  (*encoding/json.Decoder).Decode: false
  compress/gzip.NewReader: false
  (*compress/gzip.Writer).Close: false
  # These range over a map, but only to copy it or to sort what it holds.
  (github.com/interlock-ops/interlock/config.Migration).ScriptOf: false
  (github.com/interlock-ops/interlock/config.Migration).ParameterValues: false
  github.com/interlock-ops/interlock/internal/domain/migration.Content: false
