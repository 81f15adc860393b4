# Audits /fleet/targets.txt in four shards. The claim `mcp-assay-fleet` must be ReadWriteMany, and
# writable by user 1000. A pod that is replaced skips what its predecessor finished.
apiVersion: batch/v1
kind: Job
metadata:
  name: mcp-assay-fleet
spec:
  completionMode: Indexed
  completions: 4 # The same number as --shard.
  parallelism: 4
  backoffLimitPerIndex: 3
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: audit
          image: mcp-assay:latest
          imagePullPolicy: IfNotPresent
          args: [fleet, run, /fleet/targets.txt, --out=/fleet, --shard=4, --jobs=2, --sandbox=bubblewrap]
          env:
            - {name: MCP_ASSAY_CACHE_DIR, value: /tmp/cache}
          securityContext:
            # The sandbox makes a user namespace and mounts its own /proc. A pod's default seccomp
            # and AppArmor profiles forbid the first, and its masked /proc the second. `privileged`
            # lifts all three; as an ordinary user, the auditor still holds no capabilities.
            privileged: true
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 3Gi}
          volumeMounts:
            - {name: fleet, mountPath: /fleet}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: fleet
          persistentVolumeClaim: {claimName: mcp-assay-fleet}
        - name: scratch
          emptyDir: {sizeLimit: 20Gi}
