// Package fleet has the payloads and the rules of the Fleet kind. It makes no calls, and reads no clock.
package fleet
