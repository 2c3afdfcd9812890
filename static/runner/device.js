/** What kind of device this is, from how it is used and not from what the browser calls itself. */

const SMALLEST_TABLET_PX = 600;

export function describeDevice() {
  const touchOnly = matchMedia("(pointer: coarse) and (hover: none)").matches;
  const small = Math.min(screen.width, screen.height) < SMALLEST_TABLET_PX;
  return {
    kind: touchOnly ? (small ? "phone" : "tablet") : "desktop",
    width_px: Math.round(innerWidth),
    height_px: Math.round(innerHeight),
    automated: Boolean(navigator.webdriver),
  };
}
