// Package config reads what people give Interlock: specs, which each describe one operation, and
// the settings of an installation.
//
// The command line reads specs with [Load] and a workflow reads its argument with [Parse]. Both
// apply the same rules and report everything that is wrong at once, as [Faults].
//
// The JSON encoding of a spec is canonical: two specs that differ only in key order, formatting or
// syntax encode to the same bytes. It holds no defaults, so a release that changes one never makes
// a stored spec look edited. Call WithDefaults where a value is used.
package config
