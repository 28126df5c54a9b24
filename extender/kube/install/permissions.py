"""What `berth serve` must be allowed to do."""

from typing import NamedTuple

from extender.kube.kinds import GROUP, SOURCES, USAGE_RECORDS


class Permission(NamedTuple):
    verb: str
    group: str
    resource: str
    subresource: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}.{self.group}".rstrip(".") + (
            f"/{self.subresource}" if self.subresource else ""
        )


PERMISSIONS = (
    *(
        Permission(verb, each.api_version.rpartition("/")[0], each.plural)
        for each in SOURCES
        for verb in ("list", "watch")
    ),
    Permission("create", "", "pods", "binding"),
    Permission("create", "", "pods", "eviction"),
    Permission("patch", "", "pods", "status"),
    Permission("create", "", "events"),
    Permission("patch", "resource.k8s.io", "resourceclaims", "status"),
    *(Permission(verb, "", "nodes") for verb in ("get", "patch")),
    *(Permission(verb, GROUP, USAGE_RECORDS) for verb in ("get", "list", "create", "update", "delete")),
    *(Permission(verb, GROUP, "reservations") for verb in ("create", "patch", "delete")),
    Permission("get", GROUP, "cronreservations"),
    *(
        Permission("patch", GROUP, each, "status")
        for each in ("reservations", "cronreservations", "maintenancewindows", "placementpolicies", "teams")
    ),
)
