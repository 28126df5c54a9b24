# Written by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenancewindows.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: MaintenanceWindow
    plural: maintenancewindows
    singular: maintenancewindow
    categories: [berth]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Start, type: string, jsonPath: .spec.start}
        - {name: Duration, type: string, jsonPath: .spec.duration}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A time in which some nodes are under maintenance. Berth keeps pods away, and can drain them.
          type: object
          required: [spec]
          properties:
            spec:
              description: Which nodes, and when.
              type: object
              required: [nodeSelector]
              properties:
                nodeSelector:
                  description: The nodes under maintenance.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                        (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                      message: must not be empty; select by at least one label
                  properties:
                    matchLabels:
                      description: Labels that must have these values.
                      type: object
                      maxProperties: 32
                      additionalProperties: {type: string, maxLength: 63}
                    matchExpressions:
                      description: Further requirements, which must all hold.
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and the other operators take none
                        properties:
                          key: {type: string, maxLength: 317, description: The label.}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: The test.}
                          values:
                            description: The values for In and NotIn.
                            type: array
                            maxItems: 5000
                            items: {type: string, maxLength: 63}
                start:
                  description: When it starts. If omitted, when it is created.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: self.matches('(?i)^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]{5,18}(Z|[+-][0-9]{2}:[0-9]{2})$')
                      message: must be an RFC 3339 time with its zone, like 2027-01-15T20:00:00Z
                duration:
                  description: How long it lasts. If omitted, until it is deleted or, with drain, until every node is finished.
                  x-kubernetes-int-or-string: true
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: string(self).matches('(?i)^ *([0-9.]+ *|([0-9.]+ *[dhms] *)+)$') && string(self).matches('[1-9]')
                      message: must be a duration longer than zero, like 90s, 45m, 1h30m or 2d
                leadTime:
                  description: How long before the start the nodes stop taking pods. With drain, a node stops at its own turn.
                  x-kubernetes-int-or-string: true
                  default: 6m
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: string(self).matches('(?i)^ *([0-9.]+ *|([0-9.]+ *[dhms] *)+)$')
                      message: must be a duration that is not negative, like 90s, 45m, 1h30m or 2d
                drain:
                  description: Cordon and empty the nodes in turn. If omitted, Berth only keeps pods away.
                  type: object
                  properties:
                    maxUnavailable:
                      description: How many nodes may be out at once. A percentage rounds down, to no less than 1.
                      x-kubernetes-int-or-string: true
                      default: 1
                      maxLength: 6
                      x-kubernetes-validations:
                        - rule: string(self).matches('^([1-9][0-9]{0,5}|[1-9][0-9]?%|100%)$')
                          message: must be a number above zero, or from 1% to 100%
                    jobWait:
                      description: How long pods of Jobs and gangs get to finish, from the start of the turn.
                      x-kubernetes-int-or-string: true
                      default: 1h
                      maxLength: 40
                      x-kubernetes-validations:
                        - rule: string(self).matches('(?i)^ *([0-9.]+ *|([0-9.]+ *[dhms] *)+)$')
                          message: must be a duration that is not negative, like 90s, 45m, 1h30m or 2d
                    paused:
                      description: While true, no turn begins and no pod is evicted.
                      type: boolean
                      default: false
            status:
              description: Written by Berth.
              type: object
              properties:
                phase:
                  description: Scheduled before the start. Completed once it has ended or every node is finished.
                  type: string
                  enum: [Scheduled, InProgress, Completed]
                message: {type: string, description: "How far it has come, or what is wrong with the spec."}
                observedGeneration: {type: integer, description: The generation that this status is for.}
                nodes:
                  description: The selected nodes, in turn order.
                  type: array
                  items:
                    type: object
                    required: [name, state]
                    properties:
                      name: {type: string, description: The node's name.}
                      state:
                        description: How far the node has come.
                        type: string
                        enum: [Waiting, Draining, Drained, Finished]
                      blockedBy:
                        description: The pods that Berth will not or cannot evict, as NAMESPACE/NAME.
                        type: array
                        items: {type: string}
                      message: {type: string, description: What the node waits for.}
                      since: {type: string, format: date-time, description: When its turn began.}
                      bootID: {type: string, description: Its boot ID when its turn began.}
                      accelerators:
                        description: What it had when its turn began, and must have again to be finished by a reboot.
                        type: object
                        additionalProperties: {type: integer}
