# Written by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementpolicies.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: PlacementPolicy
    plural: placementpolicies
    singular: placementpolicy
    categories: [berth]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
        - {name: Order, type: string, jsonPath: .spec.order}
        - {name: Choice, type: string, jsonPath: .spec.choice}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Valid")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            How Berth filters and ranks nodes. A pod names its policy in the annotation berth.dev/policy, or gets
            the one named default.
          type: object
          x-kubernetes-validations:
            - rule: self.metadata.name == 'default' || !has(self.spec.holds)
              message: holds are cluster-wide, so they can be set only on the policy named default
              fieldPath: .spec.holds
            - rule: self.metadata.name == 'default' || !has(self.spec.evictions)
              message: evictions are cluster-wide, so they can be set only on the policy named default
              fieldPath: .spec.evictions
            - rule: self.metadata.name == 'default' || !has(self.spec.topology)
              message: the topology is cluster-wide, so it can be set only on the policy named default
              fieldPath: .spec.topology
            - rule: self.metadata.name == 'default' || !has(self.spec.devices)
              message: devices are cluster-wide, so they can be set only on the policy named default
              fieldPath: .spec.devices
            - rule: self.metadata.name == 'default' || !has(self.spec.fairShare)
              message: fair share is cluster-wide, so it can be set only on the policy named default
              fieldPath: .spec.fairShare
          properties:
            spec:
              description: The rules. An edit applies to the next pod placed.
              type: object
              default: {}
              properties:
                constraints:
                  description: >-
                    Conditions that a node must meet, each KEY OP [VALUE], such as "nodeInfo.kernelVersion version
                    >= 5.15".
                  type: array
                  default: []
                  maxItems: 32
                  items: {type: string, maxLength: 1024}
                balance:
                  description: Node labels over whose values a pod's siblings are spread.
                  type: array
                  default: []
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [label]
                  items:
                    type: object
                    required: [label]
                    properties:
                      label:
                        description: The node label, such as topology.kubernetes.io/zone.
                        type: string
                        minLength: 1
                      expectedValues:
                        description: >-
                          How many values to spread over. Defaults to the number among uncordoned nodes that the pod
                          could run on.
                        type: integer
                        minimum: 1
                        maximum: 999999999
                      mode:
                        description: Hard refuses nodes, Soft ranks them, and Off removes the default for this label.
                        type: string
                        default: Hard
                        enum: [Hard, Soft, "Off"]
                order:
                  description: The keys that rank nodes. Each breaks the ties of the one before.
                  type: array
                  default: [Fragmentation, BinPack]
                  maxItems: 8
                  items:
                    type: string
                    enum: [CPU, Memory, Disk, RevocableCPU, BinPack, Spread, Fragmentation, Random]
                revocableResource:
                  description: The resource that the RevocableCPU key reads.
                  type: string
                  default: kubernetes.io/batch-cpu
                  minLength: 1
                limit:
                  description: All ranks every feasible node. Log2 ranks max(2, log2 N) of them, picked at random.
                  type: string
                  default: All
                  enum: [All, Log2]
                choice:
                  description: >-
                    With Decide, Berth picks the node. With Advise, it scores the nodes and kube-scheduler picks.
                  type: string
                  default: Decide
                  enum: [Decide, Advise]
                maintenanceHorizon:
                  description: Maintenance that starts later than this from now does not affect ranking.
                  x-kubernetes-int-or-string: true
                  default: 3d
                evictions:
                  description: >-
                    With Reported, Berth evicts for no booking, hold or gang, and an Event says who would have gone.
                    If omitted, Allowed. Cluster-wide, so accepted only on the policy named default.
                  type: string
                  enum: [Allowed, Reported]
                topology:
                  description: >-
                    Node labels for the levels of the network, the outermost first. Gangs that state no topology span
                    few of their values, and single pods fill those that are in use first. Cluster-wide, so accepted
                    only on the policy named default.
                  type: array
                  maxItems: 8
                  items: {type: string, minLength: 1, maxLength: 317}
                devices:
                  description: >-
                    DeviceClasses whose devices count as an extended resource. NVIDIA's is built in. Cluster-wide, so
                    accepted only on the policy named default.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [class]
                  items:
                    type: object
                    required: [class, resource]
                    properties:
                      class: {type: string, minLength: 1, maxLength: 253, description: The DeviceClass's name.}
                      resource: {type: string, maxLength: 317, description: "What its devices count as, such as amd.com/gpu."}
                      driver: {type: string, maxLength: 63, description: "The driver of its slices. If omitted, the class's name."}
                      attributes:
                        description: Attributes that a device must have to count.
                        type: object
                        maxProperties: 8
                        additionalProperties: {x-kubernetes-preserve-unknown-fields: true}
                fairShare:
                  description: >-
                    How teams are ordered, while any Team exists. Cluster-wide, so accepted only on the policy named
                    default.
                  type: object
                  properties:
                    halfLife:
                      description: Past usage counts half as much after this long.
                      x-kubernetes-int-or-string: true
                      default: 7d
                    maxWait:
                      description: Work that has waited this long goes first, unless its team already runs its part.
                      x-kubernetes-int-or-string: true
                      default: 24h
                holds:
                  description: >-
                    How pods that wait too long for room reserve nodes. Cluster-wide, so accepted only on the policy
                    named default.
                  type: object
                  properties:
                    after:
                      description: How long a pod waits for room before it holds, such as 2m.
                      x-kubernetes-int-or-string: true
                      default: 2m
                    limit:
                      description: The most holds at one time. 0 turns them off.
                      type: integer
                      default: 4
                      minimum: 0
                      maximum: 100
                    patience:
                      description: >-
                        A hold with no known start lapses for this long if its shortfall has not shrunk in this long.
                      x-kubernetes-int-or-string: true
                      default: 1h
                    backfill:
                      description: Which waiting pods get spare room first, within one priority.
                      type: string
                      default: Shortest
                      enum: [Shortest, Oldest]
            status:
              description: Written by Berth.
              type: object
              properties:
                lastValid:
                  description: The last valid spec, which stays in force while an edit is invalid.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                conditions:
                  description: Valid tells whether the spec is in force and, if not, why.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, description: The condition's name.}
                      status: {type: string, description: True or False.}
                      reason: {type: string, description: The cause in one word.}
                      message: {type: string, description: The cause in full.}
                      observedGeneration: {type: integer, description: The generation that was judged.}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
