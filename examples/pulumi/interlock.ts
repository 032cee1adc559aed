import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";

/**
 * A resource that exists once Interlock has carried out a spec, and is made again when the spec changes.
 * Any exit code but 0 fails it, so that the next `pulumi up` asks again.
 */
export function apply(name: string, spec: pulumi.Inputs, options?: pulumi.CustomResourceOptions): local.Command {
  const json = pulumi.jsonStringify(spec);
  return new local.Command(
    name,
    {
      // The spec is in the environment, so no shell ever parses it. --local needs no worker.
      create: `printf '%s' "$SPEC" | interlock apply -f - --local --wait`,
      environment: { SPEC: json },
      triggers: [json],
    },
    options,
  );
}
