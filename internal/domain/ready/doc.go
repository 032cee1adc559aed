// Package ready has the payloads and the rules of the Ready kind, and of the gates that other kinds share. It makes no calls, and reads no clock.
package ready
