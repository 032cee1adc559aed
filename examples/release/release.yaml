# interlock apply -f release.yaml --set VERSION=2.0 --wait
kind: Release
region: us-east-1
name: shop
version: ${VERSION}
rollback: true
steps:
  - name: schema
    apply:
      - kind: Migration
        scope: prod-db
        name: schema
        version: ${VERSION}
        task: {cluster: prod, service: api, container: app, image: "shop/api:${VERSION}", command: [bin/migrate]}
  - name: go
    approve: {timeout: 4h}
  - name: services
    apply:
      - {kind: Deploy, cluster: prod, service: api, container: app, image: "shop/api:${VERSION}"}
      - {kind: Deploy, cluster: prod, service: web, container: app, image: "shop/web:${VERSION}"}
  - name: bake
    checks: [{name: errors, alarm: shop-5xx}]
    for: 1m
