// Moves a camera by mouse, touch and keys.

function followGestures(element, camera, onChange) {
  const pointers = new Map();
  const middle = () => [...pointers.values()].reduce((sum, spot) => add(sum, spot, 1 / pointers.size), [0, 0]);
  const spread = () => Math.hypot(...add([...pointers.values()][0], middle(), -1));

  element.onpointerdown = (event) => {
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
  };
  element.onpointerup = element.onpointercancel = (event) => pointers.delete(event.pointerId);
  element.oncontextmenu = (event) => event.preventDefault();

  element.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [from, apart] = [middle(), spread()];
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const move = add(middle(), from, -1).map((pixels) => pixels / Math.min(innerWidth, innerHeight));
    if (pointers.size > 1 || event.shiftKey || event.buttons > 1) camera.pan(...move);
    else camera.drag(...move);
    if (apart > 0 && spread() > 0) camera.zoom(spread() / apart);
    onChange();
  };

  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    camera.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.03 : 0.001)));
    onChange();
  }, { passive: false });

  element.onkeydown = (event) => {
    const arrow = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    const factor = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || factor)) return;
    event.preventDefault();
    if (arrow) camera.drag(...arrow.map((x) => x / 24));
    else camera.zoom(factor);
    onChange();
  };
}
