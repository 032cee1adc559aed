package config

// EmptySpec returns a spec of a kind, with no field set.
func EmptySpec(kind string) Spec { return kinds[kind]() }
