package testbed

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// missingImage can never be pulled.
	missingImage = "missing"
	// startError is the exit code of a container whose command could not be run.
	startError = 128
	// soon replaces a kubelet's longer waits: between probes of what is not ready, and before a first retry or restart.
	soon = 200 * time.Millisecond
)

// container is one of a pod's. Its worker's mutex guards status and kill.
type container struct {
	spec   *corev1.Container
	init   bool
	status corev1.ContainerStatus
	kill   context.CancelFunc
}

func containersOf(pod *corev1.Pod) (containers []*container) {
	for i, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		containers = append(containers, &container{
			spec: &spec, init: i < len(pod.Spec.InitContainers), kill: func() {},
			status: corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, State: waiting("ContainerCreating", "")},
		})
	}
	return containers
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// runContainers returns when all have ended for good. The end of term asks them to, and that of kill makes them.
func (w *podWorker) runContainers(term, kill context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range w.containers {
		if !c.init {
			running.Go(func() { w.supervise(term, kill, c) })
		} else if !w.supervise(term, kill, c) {
			return
		}
	}
}

// supervise runs a container as often as the restart policy says, and reports whether it succeeded in the end.
func (w *podWorker) supervise(term, kill context.Context, c *container) (succeeded bool) {
	if c.spec.Image == missingImage {
		w.change(func() { c.status.State = waiting("ErrImagePull", `failed to pull image "missing": not found`) })
		<-term.Done()
	}
	if _, err := w.environment(term, c.spec); errors.Is(err, errMissingValue) {
		w.change(func() { c.status.State = waiting("CreateContainerConfigError", err.Error()) })
		<-term.Done()
	}
	policy := w.pod.Load().Spec.RestartPolicy
	for backoff := soon; term.Err() == nil; backoff = min(2*backoff, 10*time.Second) {
		ended := corev1.ContainerState{Terminated: w.runOnce(term, kill, c)}
		succeeded = ended.Terminated.ExitCode == 0
		if term.Err() != nil || policy == corev1.RestartPolicyNever || succeeded && (c.init || policy == corev1.RestartPolicyOnFailure) {
			w.change(func() { c.status.Ready, c.status.State = false, ended })
			return succeeded
		}
		w.change(func() {
			c.status.Ready, c.status.State, c.status.LastTerminationState = false, waiting("CrashLoopBackOff", ""), ended
			c.status.RestartCount++
		})
		sleep(term, backoff)
	}
	return false
}

func (w *podWorker) runOnce(term, kill context.Context, c *container) *corev1.ContainerStateTerminated {
	started := now()
	code, err := w.execute(term, kill, c, started)
	ended := &corev1.ContainerStateTerminated{ExitCode: int32(code), Reason: "Completed", StartedAt: started, FinishedAt: now()}
	if err != nil {
		ended.ExitCode, ended.Reason, ended.Message = startError, "StartError", err.Error()
	} else if code != 0 {
		ended.Reason = "Error"
	}
	return ended
}

func (w *podWorker) execute(term, kill context.Context, c *container, started metav1.Time) (exitCode int, err error) {
	if c.init && len(c.spec.Command) == 0 {
		return 0, nil
	}
	env, err := w.environment(kill, c.spec)
	if err != nil {
		return 0, err
	}
	var main program
	if len(c.spec.Command) > 0 {
		main = env.program(slices.Concat(c.spec.Command, c.spec.Args))
	}
	if main.output, err = os.Create(w.logFile(c.spec.Name)); err != nil {
		return 0, err
	}
	defer main.output.Close()

	var probing sync.WaitGroup
	defer probing.Wait()
	alive, end := context.WithCancel(kill)
	defer end()
	w.change(func() {
		c.kill, c.status.Ready = end, c.spec.ReadinessProbe == nil
		c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	})
	if c.spec.ReadinessProbe != nil {
		probing.Go(func() { w.probeReadiness(alive, c, env) })
	}
	return main.run(term, alive)
}

// probeReadiness has no timeouts and no thresholds, which on a busy machine would only make tests flaky or slow.
func (w *podWorker) probeReadiness(ctx context.Context, c *container, env environment) {
	for ctx.Err() == nil {
		ready, pause := w.probe(ctx, c.spec, env), soon
		w.change(func() { c.status.Ready = ready })
		if ready {
			pause = seconds(c.spec.ReadinessProbe.PeriodSeconds)
		}
		sleep(ctx, pause)
	}
}

// probe passes if it is neither exec nor tcpSocket.
func (w *podWorker) probe(ctx context.Context, container *corev1.Container, env environment) bool {
	switch probe := container.ReadinessProbe; {
	case probe.Exec != nil:
		code, err := env.program(probe.Exec.Command).run(ctx, ctx)
		return err == nil && code == 0
	case probe.TCPSocket != nil:
		address := net.JoinHostPort(w.node.loopback(w.address).String(), portNumber(container, probe.TCPSocket.Port))
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && connection.Close() == nil
	}
	return true
}

func portNumber(container *corev1.Container, port intstr.IntOrString) string {
	for _, named := range container.Ports {
		if named.Name == port.String() {
			return strconv.Itoa(int(named.ContainerPort))
		}
	}
	return port.String()
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func seconds[N int32 | int64](count N) time.Duration { return time.Duration(count) * time.Second }

// now is as coarse as the API's times, so that a status compares equal to what is read back.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
