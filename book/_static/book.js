// What a small screen needs: figures that open at full size, and a cue on whatever scrolls sideways.
document.addEventListener("DOMContentLoaded", async () => {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.className = "enlarged";
  dialog.innerHTML = "<button>Close</button>";
  dialog.onclick = () => dialog.close();

  for (const image of document.querySelectorAll(".bd-article img:not([width])")) {
    const open = (event) => {
      event.preventDefault();
      const copy = Object.assign(new Image(), { src: image.src, alt: image.alt });
      dialog.replaceChildren(dialog.firstChild, copy);
      dialog.showModal();
    };
    image.classList.add("opens");
    image.tabIndex = 0;
    image.onclick = open;
    image.onkeydown = (event) => event.key === "Enter" && open(event);
  }

  // The theme leaves the drawer of contents open over the section that was chosen.
  const drawer = document.getElementById("pst-secondary-sidebar-modal");
  drawer?.addEventListener("click", (event) => event.target.closest("a") && drawer.close());

  await window.MathJax?.startup?.promise;
  const watcher = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      requestAnimationFrame(() => target.classList.toggle("scrolls", target.scrollWidth > target.clientWidth + 2));
    }
  });
  const wide = ".recbook-table, .pst-scrollable-table-container, .bd-article div.math";
  document.querySelectorAll(wide).forEach((box) => watcher.observe(box));
});
