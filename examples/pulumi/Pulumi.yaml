name: interlock-migration
description: An instance that waits for its subnet, and a migration that runs on it once
runtime: nodejs
