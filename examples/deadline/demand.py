#!/usr/bin/env python3
"""Tells Interlock each Deadline group's work, and which instances are busy."""

import argparse
import json
import re
import sys
import urllib.request
from datetime import datetime, timezone
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Idle, Offline and Stalled. Any other state, Unknown too, may have a task.
WITHOUT_TASK = (2, 3, 4)
INSTANCE_ID = re.compile(r"(?<![0-9a-z])i-(?:[0-9a-f]{17}|[0-9a-f]{8})(?![0-9a-z])")
# Interlock waits 5 s for the whole answer.
TIMEOUT = 4


def fetch(url):
    with urllib.request.urlopen(url, timeout=TIMEOUT) as reply:
        items = json.load(reply)
    if not isinstance(items, list):
        raise ValueError(f"{url} did not answer with a list")
    return items


def instance_of(info):
    """Returns a worker's EC2 instance, or None if that is not certain."""
    for text in (json.dumps(info.get("AWSInfo")), f"{info['Name']} {info.get('Host')}"):
        found = set(INSTANCE_ID.findall(text.lower()))
        if len(found) == 1:
            return found.pop()
    return None


def busy_workers(workers, not_ec2):
    """Yields the groups and the instance of each worker that may have a task."""
    for worker in workers:
        info = worker["Info"]
        if info["Stat"] in WITHOUT_TASK:
            continue
        instance = instance_of(info)
        if instance is None and any(fnmatchcase(info["Name"].lower(), name.lower()) for name in not_ec2):
            continue
        groups = worker["Settings"]["Grps"] + [info.get("JobGrp") or "none"]
        yield {group.lower() for group in groups} - {"none"}, instance


def summarize(key, jobs, busy):
    """Sums up the groups that a key stands for: a name, or names with * and commas."""
    patterns = [pattern.strip() for pattern in key.lower().split(",")]

    def wanted(group):
        return any(fnmatchcase(group.lower(), pattern) for pattern in patterns)

    work = sum(
        max(job["QueuedChunks"], 0) + max(job["RenderingChunks"], 0) for job in jobs if wanted(job["Props"]["Grp"] or "none")
    )
    # An instance that is in no group may be any fleet's.
    instances = {instance for groups, instance in busy if any(map(wanted, groups)) or instance and not groups}
    if None in instances:
        print(f"{key}: a busy worker shows no instance id, so nobody is known to be idle", file=sys.stderr)
        return {"work": work}
    return {"work": work, "busy": sorted(instances)}


def read_demand(options):
    # Taken first, since Interlock trusts that nothing in the reply is older.
    time = datetime.now(timezone.utc).isoformat()
    api = options.deadline.rstrip("/") + "/api"
    groups = fetch(api + "/groups")
    jobs = fetch(api + "/jobs?States=Active")
    busy = list(busy_workers(fetch(api + "/slaves?Data=infosettings"), options.not_ec2))
    return {"time": time, "groups": {key: summarize(key, jobs, busy) for key in groups + options.group}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            status, reply = 200, read_demand(self.server.options)
        except Exception as error:  # Whatever went wrong, it must not read as no work.
            print(f"Deadline cannot be read: {error!r}", file=sys.stderr)
            status, reply = 503, {"error": "Deadline cannot be read"}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, *_):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deadline", help="the Web Service's URL, such as http://deadline.internal:8081")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default %(default)s)")
    parser.add_argument("--port", type=int, default=8090, help="(default %(default)s)")
    parser.add_argument("--group", action="append", default=[], metavar="KEY", help="also list this, such as 'comp*' or 'fx,sim'")
    parser.add_argument("--not-ec2", action="append", default=[], metavar="NAME", help="workers of your own, such as 'rack-*'")
    options = parser.parse_args()
    with ThreadingHTTPServer((options.host, options.port), Handler) as server:
        server.options = options
        server.serve_forever()


if __name__ == "__main__":
    main()
