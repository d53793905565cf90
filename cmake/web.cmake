# Bundles the pages' script and style, with Observable Plot, into ${web_assets}.
find_program(NPM npm REQUIRED)
set(web ${CMAKE_BINARY_DIR}/web)
set(web_assets ${web}/assets)

file(GLOB web_sources CONFIGURE_DEPENDS web/src/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_sources} web/package-lock.json)
file(REMOVE_RECURSE ${web}/src)
file(COPY web/src web/package.json web/package-lock.json DESTINATION ${web})

file(SHA256 ${web}/package-lock.json web_lock)
if(NOT EXISTS ${web}/node_modules/${web_lock})
  execute_process(COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --silent
                  WORKING_DIRECTORY ${web} COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${web}/node_modules/${web_lock})
endif()
execute_process(COMMAND node_modules/.bin/esbuild src/site.js src/site.css src/icon.svg --bundle --minify
                        --loader:.svg=copy --target=es2022 --log-level=warning --outdir=assets
                WORKING_DIRECTORY ${web} COMMAND_ERROR_IS_FATAL ANY)

# The bundle carries these packages, so it carries their licences.
file(GLOB licences ${web}/node_modules/*/LICENSE* ${web}/node_modules/@observablehq/*/LICENSE*)
set(notices "")
foreach(file ${licences})
  file(RELATIVE_PATH name ${web}/node_modules ${file})
  file(READ ${file} text)
  string(APPEND notices "${name}\n\n${text}\n\n")
endforeach()
file(WRITE ${web_assets}/licences.txt "${notices}")
