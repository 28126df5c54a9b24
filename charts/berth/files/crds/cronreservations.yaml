# Written by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronreservations.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: CronReservation
    plural: cronreservations
    singular: cronreservation
    categories: [berth]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Schedule, type: string, jsonPath: .spec.schedule}
        - {name: Zone, type: string, jsonPath: .spec.timeZone}
        - {name: Duration, type: string, jsonPath: .spec.template.duration}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Booked, type: string, jsonPath: .status.booked}
        - {name: Next, type: string, jsonPath: .status.next}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: A booking that repeats. It makes a Reservation for each run, with the label berth.dev/cron.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: "!has(self.metadata.name) || size(self.metadata.name) <= 63"
              message: the name may have at most 63 characters, since it is the value of the label berth.dev/cron
          properties:
            spec:
              description: What is asked for. An edit changes the runs that have not begun.
              type: object
              required: [schedule, template]
              properties:
                schedule:
                  description: When each run starts, as minute, hour, day of month, month and day of week.
                  type: string
                  maxLength: 200
                timeZone:
                  description: The zone of the schedule, such as Europe/Berlin.
                  type: string
                  default: UTC
                  maxLength: 64
                ahead:
                  description: How many future runs have a Reservation. Skipped ones do not count.
                  type: integer
                  default: 4
                  minimum: 1
                  maximum: 60
                until:
                  description: No run starts after this time.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: self.matches('(?i)^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]{5,18}(Z|[+-][0-9]{2}:[0-9]{2})$')
                      message: must be an RFC 3339 time with its zone, like 2027-07-01T00:00:00Z
                template:
                  description: The spec of each Reservation, with a duration and no start. All but topology can be edited.
                  type: object
                  required: [slots, owners]
                  x-kubernetes-validations:
                    - rule: "!has(self.start)"
                      message: must be left out, since the schedule gives each start
                      fieldPath: .start
                    - rule: has(self.duration)
                      message: is required; say how long each run lasts, like 3h
                      fieldPath: .duration
                    - rule: >-
                        has(self.topology) == has(oldSelf.topology) &&
                        (!has(self.topology) || self.topology == oldSelf.topology)
                      message: cannot be edited; delete the CronReservation and create it again
                      fieldPath: .topology
                  properties:
                    slots:
                      description: The room to book. All of it is booked, or none.
                      type: array
                      minItems: 1
                      maxItems: 64
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: (has(self.requests) && size(self.requests) > 0) != (has(self.wholeNode) && self.wholeNode)
                            message: give either requests or wholeNode
                        properties:
                          count:
                            description: How many such slots. Each lies on one node, and several may share a node.
                            type: integer
                            default: 1
                            minimum: 1
                            maximum: 10000
                          requests:
                            description: The resources of one slot.
                            type: object
                            maxProperties: 16
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                              maxLength: 40
                              minimum: 0
                              # A CEL rule could say this in words, but Kubernetes 1.30 finds one too costly here.
                              pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                          wholeNode:
                            description: Book all of a node but what its DaemonSet and system-critical pods use.
                            type: boolean
                          nodeSelector:
                            description: The nodes that the slot may lie on.
                            type: object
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
                          tolerations:
                            description: The taints that its node may have, as on a pod.
                            type: array
                            maxItems: 32
                            items:
                              type: object
                              properties:
                                key: {type: string, maxLength: 317, description: "The taint's key, or empty for any."}
                                operator: {type: string, enum: [Equal, Exists], description: Defaults to Equal.}
                                value: {type: string, maxLength: 63, description: The taint's value.}
                                effect:
                                  description: The taint's effect, or empty for any.
                                  type: string
                                  enum: ["", NoSchedule, PreferNoSchedule, NoExecute]
                                tolerationSeconds: {type: integer, description: Accepted as on a pod and not used.}
                    topology:
                      description: A node label whose value all the slots must share.
                      type: string
                      minLength: 1
                      maxLength: 317
                    owners:
                      description: The pods of this namespace that may use the booking.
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
                    start: {type: string, maxLength: 40, description: Not allowed. The schedule gives it.}
                    duration:
                      description: How long each run lasts. It is required.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
                      x-kubernetes-validations:
                        - rule: string(self).matches('(?i)^ *([0-9.]+ *|([0-9.]+ *[dhms] *)+)$') && string(self).matches('[1-9]')
                          message: must be a duration longer than zero, like 90s, 45m, 1h30m or 2d
                    releaseAfter:
                      description: >-
                        It ends once it has been Active and idle for this long without a break. Its Team may set less.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
                      x-kubernetes-validations:
                        - rule: string(self).matches('(?i)^ *([0-9.]+ *|([0-9.]+ *[dhms] *)+)$') && string(self).matches('[1-9]')
                          message: must be a duration longer than zero, like 90s, 45m, 1h30m or 2d
                    sharedWith:
                      description: >-
                        Other namespaces whose pods may own it, by their labels. Those pods must name it in the annotation
                        berth.dev/booking, and match owners.
                      type: object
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
            status:
              description: Written by Berth.
              type: object
              properties:
                next: {type: string, description: The next start that has room.}
                booked: {type: string, description: "How many of the runs have room, like 3/4."}
                runs:
                  description: The runs that have been made and have not ended. One that is listed is never made again.
                  type: array
                  items:
                    type: object
                    required: [start, name, state]
                    properties:
                      start: {type: string, description: Its time in the schedule's zone.}
                      name: {type: string, description: Its Reservation.}
                      state: {type: string, description: "Skipped, Pending, AtRisk, or the reason of that one's condition Booked."}
                      message: {type: string, description: Why it does not have what was asked for.}
                since: {type: string, format: date-time, description: When the spec came into force. No earlier run is made.}
                ahead: {type: integer, description: The value of spec.ahead that has been carried out.}
                failure: {type: string, description: Why the API server refuses a write to one of its Reservations.}
                lastValid:
                  description: The spec that stays in force during an invalid edit.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                conditions:
                  description: Ready tells whether every next run has its room and, if not, why.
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
