package script

// The agent's container shows what it really runs with. Without one, it reads the file.
// Both hold secrets too, so only the one value is printed.
const shellStopTimeout = `settings=$(docker inspect --type container ecs-agent 2>/dev/null) || settings=$(cat /etc/ecs/ecs.config) || exit 1
printf '%s\n' "$settings" | tr -d "\"',\r" | sed -n 's/^[[:space:]]*ECS_CONTAINER_STOP_TIMEOUT=//p' | tail -n 1
`

const powerShellStopTimeout = `[Environment]::GetEnvironmentVariable('ECS_CONTAINER_STOP_TIMEOUT', 'Machine')
`

// StopTimeout returns a script that prints the host's ECS_CONTAINER_STOP_TIMEOUT, or nothing if it is not set.
func StopTimeout(windows bool) string {
	if windows {
		return powerShellStopTimeout
	}
	return shellStopTimeout
}
