"""From a snapshot's parts to what each tab's template shows. Nothing here reads votes."""
