// Package decide holds Interlock's judgements as pure functions: activities
// read the world, and ask here what it proves. Whatever is missing from an
// argument counts against the proof.
package decide
