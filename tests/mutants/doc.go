// Package mutants removes each check that locks a destructive or once-only call, in
// turn, and requires that a test then fails. `make mutants` runs it.
//
// A mutant is compiled through an overlay, so the tree is never changed. Each names the
// test that catches it, which belongs in the package that is cheapest to link.
package mutants
