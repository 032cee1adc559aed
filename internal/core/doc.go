// Package core has what every kind of operation shares: verdicts, statuses, controls, reasons and proofs.
// Its types are stored in workflow histories, so their JSON may only gain keys.
package core
