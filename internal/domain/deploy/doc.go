// Package deploy has the payloads and the rules of the Deploy kind. It makes no calls, and reads no clock.
package deploy
