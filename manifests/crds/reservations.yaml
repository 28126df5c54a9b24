apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.berth.dev
spec:
  group: berth.dev
  scope: Namespaced
  names:
    kind: Reservation
    plural: reservations
    singular: reservation
    categories: [berth]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: .status.summary.state}
        - {name: Start, type: string, jsonPath: .status.summary.start}
        - {name: End, type: string, jsonPath: .status.end}
        - {name: At Risk, type: string, jsonPath: '.status.conditions[?(@.type=="AtRisk")].status'}
        - {name: Size, type: string, jsonPath: .status.summary.size}
        - {name: Owners, type: string, jsonPath: .status.summary.owners}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Booked")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            Room that is set aside for a time. Users write bookings. Berth writes its own, with the label berth.dev/kind.
          type: object
          required: [spec]
          x-kubernetes-validations:
            # A rule cannot read labels, so it knows Berth's own by their names.
            - rule: has(self.spec.owners) || (has(self.metadata.name) && self.metadata.name.matches('^berth-(hold|gang)-'))
              message: is required; select the pods that may use the booking
              fieldPath: .spec.owners
            # An earlier release did not store the granted slots, and its placements point into the spec.
            - rule: >-
                !has(oldSelf.spec.owners) || !has(oldSelf.status) || !has(oldSelf.status.placements) ||
                has(oldSelf.status.granted) || (self.spec.slots == oldSelf.spec.slots &&
                has(self.spec.start) == has(oldSelf.spec.start) &&
                (!has(self.spec.start) || self.spec.start == oldSelf.spec.start))
              message: start and slots can be edited once the upgraded Berth has written status.granted
              fieldPath: .spec
          properties:
            spec:
              description: What is asked for. All but topology can be edited. An edit is granted whole, or the old grant stands.
              type: object
              required: [slots]
              x-kubernetes-validations:
                - rule: >-
                    has(self.topology) == has(oldSelf.topology) &&
                    (!has(self.topology) || self.topology == oldSelf.topology)
                  message: cannot be edited; delete the Reservation and create it again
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
                start:
                  description: When it starts. If omitted, as soon as possible.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: self.matches('(?i)^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]{5,18}(Z|[+-][0-9]{2}:[0-9]{2})$')
                      message: must be an RFC 3339 time with its zone, like 2027-01-15T20:00:00Z
                duration:
                  description: How long it lasts. If omitted, until it is deleted. A longer one is granted if it fits.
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
                phase:
                  description: Pending until it has room, Booked until its start, Active until its end, then Expired.
                  type: string
                  enum: [Pending, Booked, Active, Expired]
                start: {type: string, format: date-time, description: "The granted start, if it is known."}
                end: {type: string, format: date-time, description: "The granted end, if it has one."}
                granted:
                  description: The spec as it was when the booking got its room.
                  type: object
                  properties:
                    slots:
                      description: The slots that it has, written as in the spec.
                      type: array
                      items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    askedStart: {type: string, format: date-time, description: The start that was asked for.}
                    releaseAfter: {type: string, description: Its Team's releaseAfter at that time.}
                edited: {type: string, format: date-time, description: When Berth saw an edit that is still to be granted.}
                idleSince: {type: string, format: date-time, description: "Since when it has been idle, if it will be released."}
                summary:
                  description: The columns of kubectl get.
                  type: object
                  properties:
                    state: {type: string, description: "AtRisk, Idle, or else the reason of the condition Booked."}
                    size: {type: string, description: The slots in a few words.}
                    owners: {type: string, description: The selector as text.}
                    start: {type: string, description: The granted start or else the one asked for.}
                placements:
                  description: Where the slots lie.
                  type: array
                  items:
                    type: object
                    required: [slot, node]
                    properties:
                      slot: {type: integer, description: "An index into granted.slots or, where there are none, spec.slots."}
                      node: {type: string, description: The node's name.}
                      count: {type: integer, description: How many of that slot lie there.}
                      pods:
                        description: On Berth's own Reservations, the UIDs of the pods that the room is for.
                        type: array
                        items: {type: string}
                conditions:
                  description: Booked tells whether it has room and, if not, why. AtRisk tells of room that was lost.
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
