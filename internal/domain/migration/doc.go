// Package migration has the payloads and the rules of the Migration kind. It makes no calls, and reads no clock.
package migration
