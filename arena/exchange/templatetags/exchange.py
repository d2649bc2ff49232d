from django import template

from arena.exchange.access import may_export

register = template.Library()
register.filter(may_export)
