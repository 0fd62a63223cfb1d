"""The world `support`: tools given by their schemas. A write adds a record, and a read lists them."""
