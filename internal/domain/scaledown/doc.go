// Package scaledown has the payloads and the rules of the ScaleDown kind. It makes no calls, and reads no clock.
package scaledown
