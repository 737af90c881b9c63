from lastbyte.scenario import Link as Link
