"""Writes QoS policies for tests."""


def block(keyword, *lines):
    return "\n".join([keyword, *lines, "end-" + keyword])


def entry(keyword, **keys):
    return block(keyword, *(f"{key.replace('_', '-')}: {value}" for key, value in keys.items()))


def policy(groups=(), vlarb=(), sl2vl=(), levels=(), rules=(), default=None):
    """Each list holds the keys of its entries. A group may be a name and its hosts."""
    def section(name, keyword, entries):
        return [block(name, *(entry(keyword, **keys) for keys in entries))] if entries else []

    groups = [group if isinstance(group, dict)
              else dict(name=group[0], port_name=", ".join(f"{host}/P1" for host in group[1:]))
              for group in groups]
    scopes = [*section("vlarb-tables", "vlarb-scope", vlarb),
              *section("sl2vl-tables", "sl2vl-scope", sl2vl)]
    levels = [{"name": "DEFAULT", "sl": 0, **(default or {})}, *levels]
    return "\n".join([*section("port-groups", "port-group", groups),
                      *([block("qos-setup", *scopes)] if scopes else []),
                      *section("qos-levels", "qos-level", levels),
                      *section("qos-match-rules", "qos-match-rule", rules)]) + "\n"


def sl2vl_table(*first):
    return ",".join(map(str, [*first, *[0] * (16 - len(first))]))


def flows(**by_name):
    """Settings for flows, each a source, a destination and KEY=VALUE words."""
    return [f"flow.{name}.{setting}" for name, (source, destination, *keys) in by_name.items()
            for setting in (f"from={source}", f"to={destination}", *keys)]
