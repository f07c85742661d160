export const OUTBOX_DATABASE = "flyball-outbox";
